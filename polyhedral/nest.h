// Finding one's way in the tree of loops. A loop's depth is the number of loops around it.
#pragma once
#include <functional>

#include "polyhedral/kernel.h"

namespace floe {

using LoopPath = std::vector<const Loop*>;

/// A statement where it stands. The pointers last as long as the tree is not changed.
struct Placement {
  const Statement* statement = nullptr;
  LoopPath loops;    ///< Outermost first.
  int position = 0;  ///< In the order of the text.
};

[[nodiscard]] std::vector<Placement> placements(const Nodes& nodes);
void for_each_statement(Nodes& nodes, const std::function<void(Statement&)>& action);
void for_each_statement(const Nodes& nodes, const std::function<void(const Statement&)>& action);
/// Outer loops first; each comes as the end of the path that leads to it.
void for_each_loop(const Nodes& nodes, const std::function<void(const LoopPath&)>& action);
void edit_loops(Nodes& nodes, const std::function<void(Loop&)>& action);
/// Removes the statements, and the loops that this leaves empty.
void remove_statements(Nodes& nodes, const std::function<bool(const Statement&)>& is_unwanted);
[[nodiscard]] bool has_inner_loops(const Loop& loop);
/// An innermost loop has nothing to jam, whatever its marks say.
[[nodiscard]] inline bool is_jammed(const Loop& loop) { return loop.marks.jam && has_inner_loops(loop); }
[[nodiscard]] inline bool runs_in_lockstep(const Loop& loop) {
  return is_jammed(loop) || loop.marks.lanes > 1;
}

/// The loops from the outermost to the one with this identity.
[[nodiscard]] LoopPath path_to(const Kernel& kernel, int loop);
[[nodiscard]] int depth_of(const Kernel& kernel, int loop);
[[nodiscard]] Loop& find_loop(Kernel& kernel, int loop);
/// The list that holds the loop.
[[nodiscard]] Nodes& siblings_of(Kernel& kernel, int loop);
void replace_loop(Kernel& kernel, int loop, Nodes replacement);
/// A new loop that is not a piece of any other.
[[nodiscard]] Loop new_loop(Kernel& kernel, std::string name);
/// Gives a copied loop an identity of its own, which the original's handles include.
void make_piece(Kernel& kernel, Loop& loop);

/// Instance to the values of the first `count` loops around it.
[[nodiscard]] isl::map loop_values(const Statement& statement, int count);
/// The values that the first `count` loops take together around the nodes.
[[nodiscard]] isl::set iterations(const Nodes& nodes, int count);
/// The distance between consecutive values of a loop at `depth`, or a divisor of it.
[[nodiscard]] std::int64_t loop_stride(const Loop& loop, int depth);

[[nodiscard]] int shared_depth(const Placement& a, const Placement& b);
/// Those pairs of an instance of `a` and one of `b` that lie in the same iteration of the first `depth`
/// loops.
[[nodiscard]] isl::map in_same_iteration(const Placement& a, const Placement& b, isl::map pairs, int depth);
/// Those of them where `a` runs first.
[[nodiscard]] isl::map running_before(const Placement& a, const Placement& b, isl::map pairs, int depth = 0);

/// `S3`, or what the statement is for if it has no name.
[[nodiscard]] std::string label_of(const Statement& statement);

}  // namespace floe
