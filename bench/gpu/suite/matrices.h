// The patterns of the square sparse matrices.
#pragma once
#include <string>
#include <vector>

namespace suite {

struct Pattern {
  std::vector<int> starts{0}, columns;
};

/// `side` is that of the grid, or else the number of rows.
Pattern pattern_called(const std::string& name, int side);

}  // namespace suite
