// How values pass within and between the iterations o of a scope, which is a loop, or 0 for the region.
#pragma once
#include <set>

#include "polyhedral/kernel.h"

namespace floe {

/// Pairs of instances in one iteration of the scope where the second may see what the first wrote.
struct Flow {
  const Dependence* dependence = nullptr;
  isl::map pairs;
};

/// Those through the arrays. A write that data decide on counts as seeing the old value, which it may keep.
[[nodiscard]] std::vector<Flow> flows_within(const Kernel& kernel, int scope, const std::set<Array>& arrays);

/// Whether a value may come to the group's accesses from another statement or another iteration.
[[nodiscard]] bool is_fed_from_outside(const Kernel& kernel, int scope, const std::set<int>& group,
                                       const Array& array);

/// Whether what one iteration of the scope writes to the array may be read after that iteration.
[[nodiscard]] bool outlives_iteration(const Kernel& kernel, int scope, const Array& array);

/// Whether a test on data decides if it runs.
[[nodiscard]] bool is_under_test(const Statement& statement);

}  // namespace floe
