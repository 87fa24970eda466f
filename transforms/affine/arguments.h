// Checks of what a recipe passes to the affine transformations.
#pragma once
#include "transforms/selection.h"

namespace floe {

[[nodiscard]] bool includes(const Selection& loop, int piece);
/// The name of its first piece.
[[nodiscard]] std::string name_of(const Kernel& kernel, const Selection& loop);

/// Refuses a value outside [least, kLargestArgument].
void require_in_range(const std::string& what, std::int64_t value, std::int64_t least = -kLargestArgument);
/// Refuses a loop that is pinned, or that has one piece inside another.
void require_changeable(const Kernel& kernel, const Selection& loop);
void require_distinct(const Kernel& kernel, const std::vector<Selection>& loops);
/// Refuses loops unless they are distinct and some statement lies in all of them.
void require_nested(const Kernel& kernel, const std::vector<Selection>& loops);
/// Refuses names for new loops unless there are none, or `count` different identifiers.
void require_loop_names(const std::vector<std::string>& names, std::size_t count);

}  // namespace floe
