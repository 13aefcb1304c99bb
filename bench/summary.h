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

// One cell's speed in another launch shape, over that in the shape of tuning.h's `alias`.
void record_shape(const std::string& backend, const std::string& alias, const std::string& shape,
                  double speed);

void print_summary();

}  // namespace sheaf::bench
