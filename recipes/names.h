// From a recipe's names and handles to loops and statements, and back.
#pragma once
#include <map>

#include "recipes/value.h"
#include "transforms/selection.h"

namespace floe {

/// What the kernel no longer shows, by identity.
struct Past {
  std::map<int, Location> removals;        ///< The recipe line after which a loop or statement was gone.
  std::map<int, std::string> fused_names;  ///< What loops were called before they were fused.
};

/// The loops that a name or a handle means. A bare name that loops around `inside` have means those.
/// Refuses an unknown or ambiguous name and a stale handle.
[[nodiscard]] Selection select_loops(const Kernel& kernel, const Past& past, const Value& loop,
                                     const Selection& inside = {});

/// The identity of the statement that a name or a handle means.
[[nodiscard]] int select_statement(const Kernel& kernel, const Past& past, const Value& statement);

/// Whether the value is a statement's handle, or a name that is not a loop's but looks like a statement's.
[[nodiscard]] bool means_statement(const Kernel& kernel, const Value& value);

[[nodiscard]] LoopHandle handle_of(const Kernel& kernel, const Selection& loop);
[[nodiscard]] StatementHandle handle_of(const Statement& statement);

/// How a recipe can name the loop and its other pieces: `i` if that is enough, else `S1.i`.
[[nodiscard]] std::string recipe_name(const Kernel& kernel, const Loop& loop);

/// Every statement's identity and every entry of a lineage.
[[nodiscard]] std::set<int> identities(const Kernel& kernel);

}  // namespace floe
