#include "matrices.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace suite {
namespace {

template <typename AddRow>
Pattern by_rows(int rows, AddRow add_row) {
  Pattern pattern;
  std::vector<int>& columns = pattern.columns;
  for (int row = 0; row < rows; row++) {
    add_row(row, columns);
    std::sort(columns.begin() + pattern.starts.back(), columns.end());
    columns.erase(std::unique(columns.begin() + pattern.starts.back(), columns.end()), columns.end());
    pattern.starts.push_back(static_cast<int>(columns.size()));
  }
  return pattern;
}

/// Couples the unknowns of nodes that differ by one step in at most `axes` axes.
Pattern grid(int planes, int side, int axes, int unknowns) {
  return by_rows(planes * side * side * unknowns, [=](int row, std::vector<int>& columns) {
    const int node = row / unknowns, x0 = node % side, y0 = node / side % side, z0 = node / side / side;
    for (int z = std::max(z0 - 1, 0); z < std::min(z0 + 2, planes); z++)
      for (int y = std::max(y0 - 1, 0); y < std::min(y0 + 2, side); y++)
        for (int x = std::max(x0 - 1, 0); x < std::min(x0 + 2, side); x++)
          if ((x != x0) + (y != y0) + (z != z0) <= axes)
            for (int k = 0; k < unknowns; k++) columns.push_back(((z * side + y) * side + x) * unknowns + k);
  });
}

/// From 1 to 16 entries in a row, near the diagonal.
Pattern short_rows(int rows) {
  constexpr int kReach = 2000;
  std::mt19937 random;
  return by_rows(rows, [&](int row, std::vector<int>& columns) {
    std::uniform_int_distribution<int> column(std::max(row - kReach, 0), std::min(row + kReach, rows - 1));
    for (auto left = 1 + random() % 16; left > 0; left--) columns.push_back(column(random));
  });
}

/// Pareto's lengths, about 12 in the mean. Low columns are the popular ones.
Pattern power_law(int rows) {
  std::mt19937 random;
  std::uniform_real_distribution<double> uniform;
  return by_rows(rows, [&](int, std::vector<int>& columns) {
    const double length = std::min(4.4 / std::pow(1 - uniform(random), 1 / 1.5), rows / 2.0);
    for (int left = static_cast<int>(length); left > 0; left--)
      columns.push_back(static_cast<int>(rows * std::pow(uniform(random), 3)));
  });
}

}  // namespace

Pattern pattern_called(const std::string& name, int side) {
  if (name == "grid5") return grid(1, side, 1, 1);
  if (name == "grid27") return grid(side, side, 3, 1);
  if (name == "blocks") return grid(side, side, 3, 3);
  if (name == "short_rows") return short_rows(side);
  if (name == "power_law") return power_law(side);
  throw std::runtime_error("no matrix is called " + name);
}

}  // namespace suite
