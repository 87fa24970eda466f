// Giving data storage of its own in each iteration of a loop. Code generation later keeps only as much
// of that storage as the final order needs.
#pragma once
#include "polyhedral/footprint.h"
#include "polyhedral/nest.h"

namespace floe {

/// A temporary that stands in for some cells of `original` inside a loop: in iteration o of that loop and
/// those around it, cell s is held at (o, layout(s)).
struct Buffer {
  Array original;
  Array array;
  isl::map layout;
  int depth = 0;                         ///< The length of o.
  std::vector<std::string> loop_names;   ///< Of the loops that give o.
  std::vector<Guard> guards = {};        ///< Those of them that are pinned or ragged.
  std::vector<int> distinguishing = {};  ///< The parts of o that determine the rest, which is left out.
};

/// Whether it reads or writes one known cell, so that it could as well use a copy.
[[nodiscard]] bool is_plain(const Access& access);

/// Adds an array whose subscripts are all left to contraction. An access to it has `element` as its lvalue.
[[nodiscard]] Array make_temporary(Kernel& kernel, const std::string& name, const Type& element, int rank,
                                   int padding = 0);

/// Where data decide which copy of a temporary an access means, its lvalue has the subscripts.
[[nodiscard]] Expr with_chosen_copy(const Expr& lvalue, const Array& array, std::vector<Expr> subscripts);
/// One of those subscripts; null if the lvalue has none.
[[nodiscard]] Expr chosen_copy(const Expr& lvalue, const Array& array, int dimension);
[[nodiscard]] Expr without_chosen_copy(const Expr& lvalue, const Array& array);

/// Here and below, loop 0 stands for the region, which has one iteration.
[[nodiscard]] Nodes& body_of(Kernel& kernel, int loop);
/// The length of o: the loop and those around it.
[[nodiscard]] int depth_inside(const Kernel& kernel, int loop);
/// The statements in the loop, as they stand in the whole kernel.
[[nodiscard]] std::vector<Placement> placements_in(const Kernel& kernel, int loop);

/// A buffer that has no array yet.
[[nodiscard]] Buffer outline_buffer(Kernel& kernel, int loop, const Array& original, const isl::map& layout);
[[nodiscard]] Buffer make_buffer(Kernel& kernel, int loop, const Array& original, const std::string& name,
                                 const isl::map& layout, int padding = 0);

/// The layout that keeps just the subscripts which tell apart the cells of one iteration.
[[nodiscard]] isl::map compact_layout(const isl::map& cells);

/// Makes the chosen accesses to the original use the buffer.
void redirect(Nodes& nodes, const Buffer& buffer, const AccessFilter& chosen);

enum class Transfer : std::uint8_t {
  In,     ///< From the original to the buffer.
  Out,    ///< Back.
  Clear,  ///< The identity of `fold` to the buffer.
  Merge,  ///< Folds the buffer into the original.
};

/// A nest of ordinary loops around an ordinary statement that transfers `cells`, { o -> s }, in the buffer's
/// order.
[[nodiscard]] Node transfer_nest(Kernel& kernel, const Buffer& buffer, const isl::map& cells,
                                 Transfer transfer, Fold fold = Fold::Sum);

/// A nest for each convex part of `cells`, so that no guard is left in any.
[[nodiscard]] Nodes transfer_nests(Kernel& kernel, const Buffer& buffer, const isl::map& cells,
                                   Transfer transfer);

/// A convex superset, or the map itself if that would lose its bounds.
[[nodiscard]] isl::map loosened(const isl::map& map);

/// Disjoint convex sets that make up the set.
[[nodiscard]] std::vector<isl::set> convex_parts(const isl::set& set);

/// `base`, or `base2`, `base3`...: a name that no statement, loop or array has yet.
[[nodiscard]] std::string unused_name(const Kernel& kernel, const std::string& base);

}  // namespace floe
