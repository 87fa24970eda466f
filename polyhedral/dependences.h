#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Replaces the dependences of these arrays by those that the accesses have in the present order, which must
/// be legal: all pairs of instances that touch one cell, at least one writing, the earlier one first.
void derive_dependences(Kernel& kernel, const std::vector<Array>& arrays);

/// The pairs of instances at which two accesses may touch the same memory; none if they never can.
[[nodiscard]] std::optional<isl::map> conflicts(const Kernel& kernel, const Access& a, const Access& b);

/// Whether both ends are updates with one operator, of a type for which the order is free.
[[nodiscard]] bool is_reorderable(const Kernel& kernel, const Dependence& dependence);

}  // namespace floe
