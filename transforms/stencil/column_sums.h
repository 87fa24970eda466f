// The algebra of partial sums: which sums neighbouring points can share, and how each point adds them up.
#pragma once
#include "transforms/stencil/weights.h"

namespace floe {

/// Weights by line, then by position. Every line is read at the same positions along the row.
using Box = std::vector<std::vector<Weight>>;

/// A weight times a line of the box, or times an earlier partial sum as it was `age` iterations ago.
struct SumPart {
  Weight weight;
  bool is_line = false;
  int number = 0;
  std::int64_t age = 0;

  bool operator==(const SumPart&) const = default;
};

struct PartialSum {
  const char* name;
  std::vector<SumPart> parts;
  /// Stage 0 reads the lines at their leading position. A later stage adds up sums of the stages before it.
  int stage = 0;
};

struct ColumnSums {
  std::vector<PartialSum> sums;
  /// For each stage, how many iterations before each point it must have run.
  std::vector<std::vector<std::int64_t>> ages;
  std::vector<SumPart> result;
};

/// Let the point at x add w[l][p] * line_l[x + p]. Lines whose weights agree up to sign are added first. The
/// column sum c_p[x] = sum of w[l][p] * line_l[x] over l is formed once for all positions whose weights are
/// proportional, and the point adds c_p[x + p]. `ages` says how far each position lies behind the leading
/// one.
///
/// With `lanes` above 0, sums that are a multiple of that many iterations apart are added as they become
/// ready, which keeps fewer vectors waiting, and leaves one shuffle for each lane rather than for each
/// position.
[[nodiscard]] ColumnSums column_sums(const Sums& arithmetic, const Box& box,
                                     const std::vector<std::int64_t>& ages, int lanes);

}  // namespace floe
