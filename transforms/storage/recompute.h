// Redundant work. A producer's space gains the coordinates of the tiles that run it, so transforms stay
// one-to-one, and what it writes becomes private to each tile.
#pragma once
#include <map>
#include <set>

#include "transforms/selection.h"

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
// arrays. A scope is the loop, or 0 for the region, in each of whose iterations o the tiles run.

/// Pairs of instances in one iteration of the scope where the second may see what the first wrote.
struct Flow {
  const Dependence* dependence = nullptr;
  isl::map pairs;
};

/// Those through the arrays. A write that data decide on counts as seeing the old value, which it may keep.
[[nodiscard]] std::vector<Flow> flows_within(const Kernel& kernel, int scope, const std::set<Array>& arrays);

/// What else the tiles must run so that each has the source of every flow into its instances.
/// With `may_widen`, a statement's instances are made convex where that adds few. Refuses a recurrence.
[[nodiscard]] TileRuns needed_by(const Kernel& kernel, const TileRuns& consumers,
                                 const std::vector<Flow>& flows, bool may_widen);

/// Makes the space { (x, c) : x -> c in tiles }, and returns c.
std::vector<isl::pw_aff> replicate(Statement& statement, const isl::map& tiles,
                                   const std::vector<std::string>& names);

/// Replaces each statement by a piece for each convex part of its domain.
void cut_into_convex_pieces(Nodes& nodes, const std::function<bool(const Statement&)>& is_chosen);

/// Whether what one iteration of the scope writes to the array may be read after that iteration.
[[nodiscard]] bool outlives_iteration(const Kernel& kernel, int scope, const Array& array);

/// What passes between an array and the tiles' private copies of it.
struct Exchange {
  Array array;
  isl::map exposed;  ///< { o -> s }: the values that the tiles take from before the iteration.
  isl::map written;  ///< { o -> s }: what the iteration overwrites.
  /// { (o, c) -> s }: the cells that each tile writes back. No two tiles may have one in common.
  std::optional<isl::map> owned = {};
  /// Where a tile may hold cell s, other than at s: the images of a periodic grid.
  std::vector<isl::map> images = {};
};

/// The exchange for the statements that are about to go into tiles, without owners. If `is_written_back`,
/// cells that they may or may not write count as exposed. Refuses an array that cannot be copied.
[[nodiscard]] Exchange plan_exchange(const Kernel& kernel, int scope, const std::set<int>& group,
                                     const Array& array, bool is_written_back);

/// Makes the statements of the group inside the loop, which runs the tiles, work on a private copy, filled
/// at the start of each tile and written back at its end. Returns the nests that must run before all tiles:
/// they take a snapshot of what one tile overwrites and another may read. Leaves dependences to the caller.
[[nodiscard]] Nodes make_private(Kernel& kernel, int scope, int tile_loop, const std::set<int>& group,
                                 const Exchange& exchange);

/// Makes the reads of these cells of the array by `readers` use a copy, and returns the nests that fill it.
[[nodiscard]] Nodes take_snapshot(Kernel& kernel, int scope, const Array& array, const isl::map& cells,
                                  const std::function<bool(const Statement&)>& is_reader);

/// Whether it reads, or writes, any of the arrays.
[[nodiscard]] bool touches(const Statement& statement, const std::set<Array>& arrays, bool Access::*how);

/// The arrays that the statements touch, or only those that they write.
[[nodiscard]] std::set<Array> arrays_of(const Kernel& kernel, const std::set<int>& statements,
                                        bool only_written);

/// Derives the dependences of these arrays, and of all that were added after the first `known`.
void derive_with_new_arrays(Kernel& kernel, const std::set<Array>& arrays, std::size_t known);

/// A convex superset of a relation from tiles, unless that would be much wider than any of its parts.
[[nodiscard]] isl::map widened(const isl::map& map);

}  // namespace floe
