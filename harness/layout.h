// How much memory a region gets at given sizes.
#pragma once
#include "harness/subject.h"

namespace floe::harness {

struct Layout {
  std::map<std::string, Interval> intervals = {};  ///< For each dimension of the inputs' cells, by its path.
  /// Data decide some subscripts or trip counts, so integer data must stay below this. 0 if they decide none.
  std::int64_t index_limit = 0;
  bool fits = true;  ///< No footprint leaves an array whose size is declared.

  [[nodiscard]] double count(const Cells& cells) const;
  [[nodiscard]] double bytes(const Subject& subject) const;
};

enum class Fit : std::uint8_t {
  Exact,  ///< A pointer gets its footprint and its declared extent, so a sanitizer sees any step beyond.
  Roomy,  ///< It gets more, for code that the model does not cover.
};

/// `reaches` has what the subject's matrices need of each dimension; without it they count as empty.
[[nodiscard]] Layout make_layout(const Subject& subject, const Values& values, Fit fit,
                                 const std::map<std::string, Interval>& reaches = {});

/// The bytes that one of the cells takes in memory and in the driver's output.
[[nodiscard]] std::int64_t cell_bytes(const Cells& cells);

}  // namespace floe::harness
