// The cell that an access touches, as a pattern that neighbours share and an offset that tells them apart.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Instance i touches `pattern(i) + offsets`. A subscript with a division, such as `(t + 1) % 2`, is all
/// pattern.
struct Cell {
  isl::multi_aff pattern;
  std::vector<std::int64_t> offsets;
  std::string pattern_text;  ///< Patterns with the same text are the same function.

  /// How far the subscript moves when that counter grows by 1, if by a constant.
  [[nodiscard]] std::optional<std::int64_t> slope(int dimension, int counter) const;
  [[nodiscard]] bool moves_with(int counter) const;
  [[nodiscard]] isl::multi_aff function() const;
  [[nodiscard]] bool is_same(const Cell& other) const {
    return pattern_text == other.pattern_text && offsets == other.offsets;
  }
};

/// None unless one function gives the cell, wherever the access has one.
[[nodiscard]] std::optional<Cell> cell_of(const Access& access);

/// For each access of the statement, its cell far from the borders, where no clamp or wrap has any effect.
[[nodiscard]] std::vector<std::optional<Cell>> interior_cells(const Statement& statement);

/// Whether each instance reads the access's one cell, whatever the data.
[[nodiscard]] bool is_always_read(const Statement& statement, const Access& access);

}  // namespace floe
