// Giving trials their matrices, with sizes that agree with them.
#pragma once
#include "harness/patterns.h"
#include "harness/rig.h"
#include "harness/sizes.h"

namespace floe::harness {

/// Which side of the diagonal a matrix keeps, where rows depend on each other.
enum class Sides : std::uint8_t { AsExpected, Earlier, Both };

/// What a trial wants of each matrix.
struct MatrixWish {
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< 0 for as many as rows. A kernel may allow no choice.
  Look look = {};
  Storing storing = {};
  Sides sides = Sides::AsExpected;
};

struct NamedWish {
  std::string purpose;
  MatrixWish wish;
  bool is_main = false;
};

/// The matrices that `check` tries, beyond the scattered ones of its usual trials.
[[nodiscard]] std::vector<NamedWish> matrices_to_check(const Subject& subject);

/// The given sizes, with a small number for iterations that they leave open: a solver that goes on after it
/// has converged divides 0 by 0.
[[nodiscard]] Values with_few_iterations(const Subject& subject, Values given);

class SparseTrials {
 public:
  /// No size exceeds its value in `given`.
  SparseTrials(const Rig& rig, const Subject& subject, const SizeChooser& chooser, Values given);

  /// The trial with scattered matrices, if its subject has any. Sizes that count entries or columns, and
  /// not rows, change to match them.
  [[nodiscard]] Trial filled(Trial trial, const Values& pinned = {}) const;
  /// With fewer rows if the budget calls for it.
  [[nodiscard]] Trial made_up(MatrixWish wish, const Budget& budget, const Values& pinned = {}) const;
  /// With exactly the given sizes. Throws a Refusal if the matrix does not fit them or the kernel.
  [[nodiscard]] Trial from_file(const Matrix& matrix) const;

 private:
  [[nodiscard]] Values with_rows(std::int64_t rows, const Values& pinned) const;
  [[nodiscard]] Trial with_given_room(Trial trial) const;

  const Rig& rig_;
  const Subject& subject_;
  const SizeChooser& chooser_;
  Values given_;
};

}  // namespace floe::harness
