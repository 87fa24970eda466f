// Copies of an array for each tile c in an iteration o of a scope, and what passes to and from them.
#pragma once
#include <set>

#include "polyhedral/kernel.h"

namespace floe {

/// What passes between an array and the tiles' private copies of it.
struct Exchange {
  Array array;
  isl::map exposed;  ///< { o -> s }: the values that the tiles take from before the iteration.
  isl::map written;  ///< { o -> s }: what the iteration overwrites.
  /// { (o, c) -> s }: the cells that each tile writes back. No two tiles may have one in common.
  std::optional<isl::map> owned = {};
  /// Where a tile may hold cell s, other than at s: the images of a periodic grid.
  std::vector<isl::map> images = {};
  /// One period of such a grid. A cell beyond it must not be copied, since its place is another's image.
  std::optional<isl::set> period = {};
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

/// The array with `tile_rank` more subscripts in front. A temporary whose elements are not all known keeps
/// its shape; otherwise contraction lays out every subscript.
[[nodiscard]] Array private_array(Kernel& kernel, const std::set<int>& group, const Array& original,
                                  int tile_rank);
/// Points the statement at the part of such a copy that belongs to its tile.
void use_private(Statement& statement, const Array& original, const Array& copy,
                 const std::vector<isl::pw_aff>& tile);
[[noreturn]] void refuse_copy(const Access& access, const std::string& reason);

/// { o -> s } as { (o, c) -> s }.
[[nodiscard]] isl::map for_every_tile(const isl::map& cells, int depth);

/// A convex superset of a relation from tiles, unless that would be much wider than any of its parts.
[[nodiscard]] isl::map widened(const isl::map& map);

}  // namespace floe
