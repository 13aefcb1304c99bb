#include "summary.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <vector>

namespace sheaf::bench {
namespace {

struct LayoutRow {
  std::string cell;
  double listed, packed, gapped, copy;
};

std::vector<LayoutRow> layout_rows;
std::map<std::string, std::vector<std::pair<double, std::string>>> measures;
std::map<std::string, double> figures;
// By back end and alias, and then by shape.
std::map<std::pair<std::string, std::string>, std::map<std::string, std::vector<double>>> shapes;

double geometric_mean(const std::vector<double>& values) {
  double log_sum = 0;
  for (const double value : values) log_sum += std::log(value);
  return std::exp(log_sum / static_cast<double>(values.size()));
}

void print_shapes() {
  for (const auto& [key, speeds] : shapes) {
    std::multimap<double, std::string, std::greater<>> ranking;
    for (const auto& [shape, cells] : speeds) ranking.emplace(geometric_mean(cells), shape);
    std::printf("\n%s: each %s, over the one that is built in\n", key.first.c_str(),
                key.second.c_str());
    for (const auto& [speed, shape] : ranking) std::printf("  %5.2fx  %s\n", speed, shape.c_str());
    std::printf("The best, for include/sheaf/kernel/tuning.h:\nusing %s = %s;\n",
                key.second.c_str(), ranking.begin()->second.c_str());
  }
}

}  // namespace

void record_ratio(const std::string& measure, const std::string& cell, double ratio) {
  measures[measure].emplace_back(ratio, cell);
}

void record_figure(const std::string& measure, double value) { figures[measure] = value; }

void record_shape(const std::string& backend, const std::string& alias, const std::string& shape,
                  double speed) {
  shapes[{backend, alias}][shape].push_back(speed);
}

void record_layouts(const std::string& cell, double listed, double packed, double gapped,
                    double copy) {
  layout_rows.push_back({cell, listed, packed, gapped, copy});
}

void print_summary() {
  if (!layout_rows.empty()) {
    std::printf("\nGB/s read and written, and the share of a plain copy's bandwidth\n");
    std::printf("%-32s %16s %16s %16s\n", "", "list of pointers", "packed block",
                "block with gaps");
  }
  for (const LayoutRow& row : layout_rows) {
    std::printf("%-32s", row.cell.c_str());
    for (const double speed : {row.listed, row.packed, row.gapped}) {
      std::printf(" %9.1f %5.0f%%", speed / 1e9, 100 * speed / row.copy);
    }
    std::printf("\n");
  }

  if (!figures.empty()) std::printf("\n");
  for (const auto& [measure, value] : figures) std::printf("%-52s %8.3f\n", measure.c_str(), value);

  if (!measures.empty()) std::printf("\n%-52s %5s %8s %6s\n", "", "cells", "geomean", "worst");
  for (const auto& [measure, cells] : measures) {
    std::vector<double> ratios;
    for (const auto& cell : cells) ratios.push_back(cell.first);
    const auto& worst = *std::min_element(cells.begin(), cells.end());
    std::printf("%-52s %5zu %7.2fx %5.2fx  %s\n", measure.c_str(), cells.size(),
                geometric_mean(ratios), worst.first, worst.second.c_str());
  }
  print_shapes();
}

}  // namespace sheaf::bench
