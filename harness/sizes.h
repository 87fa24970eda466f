// Choosing sizes at which the source is defined and the transformed code runs.
#pragma once
#include "harness/layout.h"

namespace floe::harness {

/// What a choice of sizes may cost.
struct Budget {
  double instances = 0;
  double bytes = 0;
};

enum class Path : std::uint8_t { Transformed, Fallback };

class SizeChooser {
 public:
  /// No size exceeds its value in `limits`, if it has one there and the kernel leaves a choice.
  SizeChooser(const Subject& subject, Values limits);

  /// The sizes that add work as they grow, unlike offsets and strides.
  [[nodiscard]] const std::vector<std::string>& lengths() const { return lengths_; }
  /// A length at which every tile, vector and piece of the transformed code runs, with remainders.
  [[nodiscard]] std::int64_t thorough_length() const { return thorough_length_; }

  /// All lengths near `length`, and different from each other.
  [[nodiscard]] Values uneven(std::int64_t length) const;
  [[nodiscard]] Values equal(std::int64_t length) const;

  /// The sizes nearest to `wanted` that take the path, with exactly those of `pinned`. Offsets and strides
  /// that neither names get small values. Where the path cannot be taken, they take the other.
  [[nodiscard]] Values nearest(const Values& wanted, const Values& pinned = {},
                               Path path = Path::Transformed) const;

  /// The largest uneven sizes up to `length` that the budget allows; those in `kept` are not scaled.
  [[nodiscard]] Values largest(std::int64_t length, const Budget& budget, const Values& kept = {},
                               const Values& pinned = {}) const;

  [[nodiscard]] bool is_affordable(const Values& values, const Budget& budget) const;
  [[nodiscard]] bool takes_transformed_path(const Values& values) const;

  /// For each statement of the transformed code, the sizes at which it runs; without repeats.
  [[nodiscard]] std::vector<isl::set> pieces() const;
  /// A chooser that keeps to these sizes where it can.
  [[nodiscard]] SizeChooser within(const isl::set& sizes) const;

 private:
  void find_lengths();
  [[nodiscard]] isl::set allowed_sizes(const Values& wanted, const Values& pinned, Path path) const;
  [[nodiscard]] Values choose(isl::set allowed, const Values& wanted) const;

  const Subject& subject_;
  Values limits_;
  isl::set defined_;      ///< Sizes that their types hold, and at which subscripts stay in their arrays.
  isl::set transformed_;  ///< Sizes that pass the tests on entry.
  std::vector<isl::set> running_;
  std::vector<std::string> lengths_;
  std::int64_t thorough_length_ = 0;
};

}  // namespace floe::harness
