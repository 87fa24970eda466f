// Steps that several affine transformations take.
#pragma once
#include <set>

#include "transforms/selection.h"

namespace floe {

/// The loop with nothing in it.
[[nodiscard]] Loop without_body(Loop loop);
/// f(values of the first `count` loops around the statement), as a function of its instances.
[[nodiscard]] isl::pw_aff at_loop_values(const isl::pw_aff& f, const Statement& statement, int count);
/// The value that a loop at `depth` starts or ends with, as a function of the loops around it.
[[nodiscard]] isl::pw_aff first_value(const Loop& loop, int depth);
[[nodiscard]] isl::pw_aff last_value(const Loop& loop, int depth);

/// Brings the stride of each jammed or vectorised loop up to date.
void refresh_strides(Kernel& kernel);
/// What has become of the loops.
[[nodiscard]] Selection pieces_of(const Kernel& kernel, const Selection& origins);
/// The names of the loops around and inside these, and their own.
[[nodiscard]] std::set<std::string> names_in_nest(const Kernel& kernel, const std::vector<Selection>& loops);
/// The first of `stem`, `stem2`, `stem3`, ... that is not taken.
[[nodiscard]] std::string numbered_name(const std::string& stem, const std::set<std::string>& taken);

/// Whether the dependences and the marks allow the kernel.
[[nodiscard]] bool is_legal(const Kernel& kernel);

}  // namespace floe
