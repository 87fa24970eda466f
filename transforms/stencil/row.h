// A statement as its innermost loop sees it: instances that follow each other along a row.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// Work that serves a statement some iterations later has the statement's space, and a further coordinate for
/// each outer loop whose value changes along the row, such as a loop over tiles: the work that primes a tile
/// lies before the tile's own points, yet belongs to it.
class Row {
 public:
  /// None unless just one counter changes along the innermost loop, in equal steps.
  [[nodiscard]] static std::optional<Row> of(const Statement& statement, const LoopPath& loops);

  [[nodiscard]] int counter() const { return counter_; }
  /// From the counter's value in one iteration to that in the next.
  [[nodiscard]] std::int64_t step() const { return step_; }

  /// For each instance, the value that the innermost loop had `age` iterations before it.
  [[nodiscard]] isl::pw_aff earlier_value(std::int64_t age) const;
  /// From an instance to the place that is `age` iterations before it, in the statement's own space.
  [[nodiscard]] isl::map earlier(std::int64_t age) const;

  /// A statement without a body that runs each of these numbers of iterations before each instance.
  [[nodiscard]] Statement ahead(const std::vector<std::int64_t>& ages) const;
  /// From an instance of the statement to the instance of that work which ran `age` iterations before it.
  [[nodiscard]] isl::map to_work(std::int64_t age) const;
  /// The same from an instance of the work itself.
  [[nodiscard]] isl::map within_work(std::int64_t age) const;
  /// From an instance of the work to a cell of its own, whose last subscript moves along the row.
  [[nodiscard]] isl::map own_cell() const;

 private:
  Row(const Statement& statement, const LoopPath& loops, int counter, std::int64_t step);

  [[nodiscard]] std::vector<isl::pw_aff> moved_back(int rank, std::int64_t age) const;

  Statement work_;  ///< At age 0.
  isl::pw_aff value_;
  isl::map with_tiles_;
  int counter_;
  std::int64_t step_;
};

}  // namespace floe
