// Where a grid's border ends and its interior begins.
#pragma once
#include "polyhedral/nest.h"
#include "transforms/stencil/choices.h"

namespace floe {

/// A grid counter is one that tells the points of a grid apart, unlike those of time and of the loops over a
/// table of weights. A border is a set of instances, marked off by a choice or a guard, that keeps away from
/// the middle of a grid counter's range at large sizes. Since cutting a loop is always legal, a wrong guess
/// at either only costs speed.
class Borders {
 public:
  Borders(const Kernel& kernel, Choices& choices);

  /// Whether some of the instances run at large sizes.
  [[nodiscard]] bool is_usual(const isl::set& instances) const {
    return !instances.intersect_params(sample_).is_empty();
  }
  /// The positions of the statement's grid counters.
  [[nodiscard]] std::vector<int> grid_counters(const Statement& statement) const;
  /// Half spaces, each a bound on one of these counters, within which the statement has no border along them.
  [[nodiscard]] std::vector<isl::set> interior_bounds(const Statement& statement,
                                                      const std::vector<int>& counters) const;

 private:
  [[nodiscard]] std::optional<isl::set> bound_excluding(const isl::basic_set& instances,
                                                        const Statement& statement,
                                                        const std::vector<int>& counters) const;

  Choices& choices_;
  isl::set sample_;  ///< Values of the parameters: large sizes, and small radii.
  /// For each grid counter, the middle fifth of its range at those values.
  std::map<Variable, isl::set> middles_;
};

}  // namespace floe
