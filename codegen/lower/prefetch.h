#pragma once
#include "ast/tree.h"

namespace floe::lower {

/// The prefetches that a Range's marks ask for, to stand at the top of `body`, its lowered body.
/// `around` holds the Ranges around the loop, outermost first.
[[nodiscard]] Stmt prefetches(const Stmt& loop, const Stmt& body, const std::vector<Stmt>& around,
                              std::int64_t strip);

}  // namespace floe::lower
