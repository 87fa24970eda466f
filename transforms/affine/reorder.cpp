#include "transforms/affine/reorder.h"

#include <algorithm>
#include <utility>

#include "polyhedral/isl.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

void append(Nodes& nodes, Nodes more) { std::ranges::move(more, std::back_inserter(nodes)); }

class Sorter {
 public:
  Sorter(Kernel& kernel, Ranks ranks) : kernel_(kernel), ranks_(std::move(ranks)) {}

  Nodes sort(Nodes nodes, int depth) {
    Nodes sorted;
    for (Node& node : nodes) {
      Loop* loop = node.loop();
      if (loop) loop->body = sort(std::move(loop->body), depth + 1);
      if (loop && ranks_.contains(loop->id))
        append(sorted, sink(std::move(*loop), depth));
      else
        sorted.push_back(std::move(node));
    }
    return sorted;
  }

 private:
  [[nodiscard]] bool must_pass(const Loop& loop, const Node& child) const {
    const auto rank = child.loop() ? ranks_.find(child.loop()->id) : ranks_.end();
    return rank != ranks_.end() && rank->second < ranks_.at(loop.id);
  }

  /// Each child that the loop must pass alone, and the runs of children between them.
  std::vector<Nodes> take_groups(Loop& loop) const {
    std::vector<Nodes> groups;
    for (Node& child : std::exchange(loop.body, {})) {
      if (groups.empty() || must_pass(loop, child) || must_pass(loop, groups.back().front()))
        groups.emplace_back();
      groups.back().push_back(std::move(child));
    }
    return groups;
  }

  /// Moves a loop whose body is sorted inwards to its place.
  Nodes sink(Loop loop, int depth) {
    std::vector<Nodes> groups = take_groups(loop);
    Nodes copies;
    for (Nodes& group : groups) {
      Loop copy = loop;
      if (groups.size() > 1) {
        make_piece(kernel_, copy);
        ranks_[copy.id] = ranks_.at(loop.id);
      }
      copy.body = std::move(group);
      copies.emplace_back(must_pass(copy, copy.body.front()) ? pass_child(std::move(copy), depth)
                                                             : std::move(copy));
    }
    return copies;
  }

  Loop pass_child(Loop outer, int depth) {
    Loop inner = std::move(*outer.body.front().loop());
    require_unpinned(outer);
    require_unpinned(inner);
    outer.body = std::move(inner.body);
    for_each_statement(outer.body, [&](Statement& statement) {
      std::swap(statement.transform[depth], statement.transform[depth + 1]);
    });
    inner.body = sink(std::move(outer), depth + 1);
    return inner;
  }

  /// The kernel still holds the unsorted tree, where a copy is known by its lineage.
  void require_unpinned(const Loop& loop) const {
    if (loop.is_pinned) require_counted(kernel_, pieces_of(kernel_, loop.lineage));
  }

  Kernel& kernel_;
  Ranks ranks_;
};

/// Gives the nodes a value of the loop at `depth`: `bound`, a function of the loops around it.
void place_at(Nodes& nodes, int depth, const isl::pw_aff& bound) {
  const isl::pw_aff value = made_total(bound, iterations(nodes, depth));
  for_each_statement(nodes, [&](Statement& statement) {
    statement.transform.insert(statement.transform.begin() + depth, at_loop_values(value, statement, depth));
  });
}

void embed(Loop& loop, int depth, Nodes before, Nodes after) {
  const std::int64_t step = loop_stride(loop, depth) * (loop.is_descending ? -1 : 1);
  if (!before.empty()) place_at(before, depth, first_value(loop, depth).add_constant(-step));
  if (!after.empty()) place_at(after, depth, last_value(loop, depth).add_constant(step));
  append(before, std::move(loop.body));
  append(before, std::move(after));
  loop.body = std::move(before);
}

/// Moves each other node in the body into the next ranked loop, or the last. Returns whether there was any.
bool embed_side_nodes(Loop& outer, int depth, const Ranks& ranks) {
  const auto is_host = [&](const Node& node) {
    return node.loop() && ranks.contains(node.loop()->id) && !node.loop()->depends_on_data();
  };
  if (outer.is_pinned || std::ranges::none_of(outer.body, is_host) ||
      std::ranges::all_of(outer.body, is_host))
    return false;
  Nodes side;
  for (Node& node : std::exchange(outer.body, {})) {
    const bool is_kept = is_host(node);
    if (is_kept) embed(*node.loop(), depth + 1, std::exchange(side, {}), {});
    (is_kept ? outer.body : side).push_back(std::move(node));
  }
  embed(*outer.body.back().loop(), depth + 1, {}, std::move(side));
  return true;
}

/// Returns whether anything moved.
bool make_perfect(Nodes& nodes, int depth, const Ranks& ranks) {
  bool has_changed = false;
  for (Node& node : nodes) {
    Loop* loop = node.loop();
    if (!loop) continue;
    if (ranks.contains(loop->id)) has_changed |= embed_side_nodes(*loop, depth, ranks);
    has_changed |= make_perfect(loop->body, depth + 1, ranks);
  }
  return has_changed;
}

bool is_perfect(const Kernel& kernel, const Ranks& ranks) {
  bool has_side_nodes = false;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (path.size() < 2 || !ranks.contains(path.back()->id)) return;
    const Loop& parent = *path[path.size() - 2];
    has_side_nodes |= ranks.contains(parent.id) && parent.body.size() > 1;
  });
  return !has_side_nodes;
}

}  // namespace

Ranks ranks_for(const Kernel& kernel, const std::vector<Selection>& order) {
  Ranks named;
  for (std::size_t k = 0; k < order.size(); ++k)
    for (const int piece : order[k]) named[piece] = 2 * static_cast<int>(k);
  Ranks ranks = named;
  for (const auto& [piece, rank] : named) {
    int named_around = 0;
    for (const Loop* loop : path_to(kernel, piece)) {
      if (named.contains(loop->id))
        ++named_around;
      else if (named_around > 0)
        ranks[loop->id] = 2 * named_around - 1;
    }
  }
  return ranks;
}

void sort_loops(Kernel& kernel, Ranks ranks) {
  kernel.body = Sorter(kernel, std::move(ranks)).sort(kernel.body, 0);
  refresh_strides(kernel);
}

Transformed reorder_nest(const Kernel& kernel, const std::vector<Selection>& loops,
                         const std::function<Transformed(Kernel)>& reorder) {
  const Ranks nest = ranks_for(kernel, loops);
  Transformed distributed = reorder(kernel);
  if (is_perfect(kernel, nest) || is_legal(distributed.kernel)) return distributed;
  Kernel perfect = kernel;
  if (!make_perfect(perfect.body, 0, nest)) return distributed;
  Transformed embedded = reorder(std::move(perfect));
  return is_legal(embedded.kernel) ? embedded : distributed;
}

}  // namespace floe
