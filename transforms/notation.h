#pragma once
#include "transforms/selection.h"

namespace floe {

/// Reads a condition on the kernel's parameters and on the named coordinates. Refuses bad syntax and unknown
/// names.
[[nodiscard]] isl::set read_condition(const Kernel& kernel, const std::string& text,
                                      const std::vector<std::string>& coordinates);

/// Reads a map, which may use the kernel's parameters, and drops its tuples' names.
/// Refuses one that is not defined and one-to-one on `domain`.
[[nodiscard]] isl::map read_one_to_one_map(const Kernel& kernel, const std::string& text,
                                           const isl::set& domain);

}  // namespace floe
