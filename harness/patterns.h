// Made-up sparse matrices. The same arguments always give the same one.
#pragma once
#include "harness/matrix.h"

namespace floe::harness {

enum class Pattern : std::uint8_t {
  Scattered,  ///< Rows of uneven lengths, some empty, whose columns are unsorted and sometimes repeat.
  Empty,
  EmptyRows,  ///< The first, the last, and runs of them between.
  LongRow,    ///< One row has most of the entries.
  EvenRows,   ///< All have the same length.
  Banded,     ///< A few full diagonals, among them those next to the main one.
  Blocks,     ///< Full, aligned blocks of 3 x 3.
  Mesh,       ///< A 3D grid, with 3 unknowns at each point that are coupled to those of its 6 neighbours.
};

struct Look {
  Pattern pattern = Pattern::Scattered;
  bool has_holes = false;   ///< One entry in 16 is missing.
  int distinct_values = 0;  ///< 0 for any number.

  bool operator==(const Look&) const = default;
};

/// Its values lie in (0, 1]. Scattered entries are added if it would have fewer than `least_entries`.
[[nodiscard]] Matrix make_matrix(const Look& look, std::int64_t rows, std::int64_t columns,
                                 std::int64_t least_entries, unsigned seed);

}  // namespace floe::harness
