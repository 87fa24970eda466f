// Redundant work. A producer's space gains the coordinates of the tiles that run it, so transforms stay
// one-to-one, and what it writes becomes private to each tile.
#pragma once
#include <map>
#include <set>

#include "transforms/selection.h"
#include "transforms/storage/flows.h"

namespace floe {

/// By statement identity: { instance -> the coordinates of the tiles that run it }.
using TileRuns = std::map<int, isl::map>;

/// Gives each tile its own instances of the producers: those that its consumers need, or a convex superset.
///
/// `consumer_tiles` has, for each statement that reads what the producers write, the tile of each instance:
/// one function for each of `names`. A producer's space x becomes (x, c), with the tile c last; it keeps its
/// identity, its place in the tree and its transform, which is one-to-one again once the caller has put loops
/// over c around it. Each array that the producers write is replaced by one with the cells (c, s).
/// Dependences are derived in the present order. Producers and pieces of them that no tile needs are removed.
///
/// Refuses unless those arrays are temporaries that no other statement touches.
[[nodiscard]] Kernel recompute(Kernel kernel, const std::set<int>& producers,
                               const std::map<int, std::vector<isl::pw_aff>>& consumer_tiles,
                               const std::vector<std::string>& names);

// The steps of `recompute`, for transformations that also build the tile loops and handle the program's own
// arrays.

/// What else the tiles must run so that each has the source of every flow into its instances.
/// With `may_widen`, a statement's instances are made convex where that adds few. Refuses a recurrence.
[[nodiscard]] TileRuns needed_by(const Kernel& kernel, const TileRuns& consumers,
                                 const std::vector<Flow>& flows, bool may_widen);

/// Makes the space { (x, c) : x -> c in tiles }, and returns c.
std::vector<isl::pw_aff> replicate(Statement& statement, const isl::map& tiles,
                                   const std::vector<std::string>& names);

/// Replaces each statement by a piece for each convex part of its domain.
void cut_into_convex_pieces(Nodes& nodes, const std::function<bool(const Statement&)>& is_chosen);

/// Whether it reads, or writes, any of the arrays.
[[nodiscard]] bool touches(const Statement& statement, const std::set<Array>& arrays, bool Access::* how);

/// The arrays that the statements touch, or only those that they write.
[[nodiscard]] std::set<Array> arrays_of(const Kernel& kernel, const std::set<int>& statements,
                                        bool only_written);

/// Derives the dependences of these arrays, and of all that were added after the first `known`.
void derive_with_new_arrays(Kernel& kernel, const std::set<Array>& arrays, std::size_t known);

}  // namespace floe
