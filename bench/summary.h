// The figures that span many benchmarks, printed after the last.
#pragma once

#include <string>

namespace sheaf::bench {

// Adds one cell to a measure, which is reported as its geometric mean and its worst cell.
void record_ratio(const std::string& measure, const std::string& cell, double ratio);

// Adds a figure that is no ratio.
void record_figure(const std::string& measure, double value);

// Adds a row to the table of layouts. The speeds are in bytes per second.
void record_layouts(const std::string& cell, double listed, double packed, double gapped,
                    double copy);

void print_summary();

}  // namespace sheaf::bench
