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

}  // namespace

void record_ratio(const std::string& measure, const std::string& cell, double ratio) {
  measures[measure].emplace_back(ratio, cell);
}

void record_figure(const std::string& measure, double value) { figures[measure] = value; }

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
    double log_sum = 0;
    for (const auto& cell : cells) log_sum += std::log(cell.first);
    const auto& worst = *std::min_element(cells.begin(), cells.end());
    std::printf("%-52s %5zu %7.2fx %5.2fx  %s\n", measure.c_str(), cells.size(),
                std::exp(log_sum / static_cast<double>(cells.size())), worst.first,
                worst.second.c_str());
  }
}

}  // namespace sheaf::bench
