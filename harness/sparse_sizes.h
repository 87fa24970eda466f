// How a region's sizes decide the dimensions of its matrices, and the other way round.
#pragma once
#include <functional>

#include "harness/subject.h"

namespace floe::harness {

/// The numbers of the rows that the region uses.
[[nodiscard]] Interval rows_at(const SparseStructure& matrix, const Values& values);

/// The subscripts that it takes in a matrix with `count` entries or columns, whichever it runs along.
[[nodiscard]] Interval reached(const SparseStructure& matrix, const Reach& reach, std::int64_t count,
                               const Values& values);

/// A number that does not fall as sizes grow.
using Measure = std::function<std::int64_t(const Values&)>;

[[nodiscard]] Measure row_count(const SparseStructure& matrix);
/// How many entries or columns each declared extent allows, and each affine loop over the same array.
[[nodiscard]] std::vector<Measure> rooms(const SparseStructure& matrix, Along along);
/// How many the arrays and the integer types all allow.
[[nodiscard]] std::int64_t least_room(const SparseStructure& matrix, Along along, const Values& values);
/// How many the integer types allow.
[[nodiscard]] std::int64_t countable(const SparseStructure& matrix, Along along);

/// The sizes that say how often a matrix is applied to its own results.
[[nodiscard]] std::set<std::string> iteration_counts(const Subject& subject, const Values& values);

struct Goal {
  Measure measure;
  std::int64_t least = 0;
};

/// Moves sizes so that measures take wanted values.
class SizeSteerer {
 public:
  /// Those in `pinned` do not move, and the others stay within their `limits`.
  SizeSteerer(const Subject& subject, const Values& pinned, Values limits);

  /// For each goal, the first size that matters to it gets the least value that meets it.
  [[nodiscard]] Values steered(Values values, const std::vector<Goal>& goals) const;
  /// From now on, the sizes that matter to these goals do not move.
  void settle(const Values& values, const std::vector<Goal>& goals);

 private:
  [[nodiscard]] std::int64_t least_value(const Size& size, const Goal& goal, const Values& values) const;

  const Subject& subject_;
  std::set<std::string> settled_;
  Values limits_;
};

}  // namespace floe::harness
