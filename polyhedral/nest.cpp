#include "polyhedral/nest.h"

#include <algorithm>

#include "polyhedral/isl.h"

namespace floe {
namespace {

void walk(const Nodes& nodes, LoopPath& path, const std::function<void(const Node&)>& action) {
  for (const Node& node : nodes) {
    const Loop* loop = node.loop();
    if (loop) path.push_back(loop);
    action(node);
    if (!loop) continue;
    walk(loop->body, path, action);
    path.pop_back();
  }
}

Nodes::iterator position_of(Nodes& nodes, int loop) {
  return std::ranges::find_if(nodes,
                              [&](const Node& node) { return node.loop() && node.loop()->id == loop; });
}

isl::map equal_at(const Placement& a, const Placement& b, int depth) {
  return isl::manage(
      isl_pw_aff_eq_map(a.statement->transform[depth].copy(), b.statement->transform[depth].copy()));
}

}  // namespace

std::vector<Placement> placements(const Nodes& nodes) {
  std::vector<Placement> all;
  LoopPath path;
  walk(nodes, path, [&](const Node& node) {
    if (node.statement()) all.push_back({node.statement(), path, static_cast<int>(all.size())});
  });
  return all;
}

void for_each_statement(Nodes& nodes, const std::function<void(Statement&)>& action) {
  for (Node& node : nodes)
    node.loop() ? for_each_statement(node.loop()->body, action) : action(*node.statement());
}

void for_each_statement(const Nodes& nodes, const std::function<void(const Statement&)>& action) {
  for (const Node& node : nodes)
    node.loop() ? for_each_statement(node.loop()->body, action) : action(*node.statement());
}

void for_each_loop(const Nodes& nodes, const std::function<void(const LoopPath&)>& action) {
  LoopPath path;
  walk(nodes, path, [&](const Node& node) {
    if (node.loop()) action(path);
  });
}

void edit_loops(Nodes& nodes, const std::function<void(Loop&)>& action) {
  for (Node& node : nodes) {
    if (!node.loop()) continue;
    action(*node.loop());
    edit_loops(node.loop()->body, action);
  }
}

void remove_statements(Nodes& nodes, const std::function<bool(const Statement&)>& is_unwanted) {
  for (Node& node : nodes)
    if (node.loop()) remove_statements(node.loop()->body, is_unwanted);
  std::erase_if(nodes, [&](const Node& node) {
    return node.loop() ? node.loop()->body.empty() : is_unwanted(*node.statement());
  });
}

bool has_inner_loops(const Loop& loop) {
  return std::ranges::any_of(loop.body, [](const Node& node) { return node.loop() != nullptr; });
}

LoopPath path_to(const Kernel& kernel, int loop) {
  LoopPath found;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (path.back()->id == loop) found = path;
  });
  if (found.empty()) throw Refusal("that loop no longer exists");
  return found;
}

int depth_of(const Kernel& kernel, int loop) { return static_cast<int>(path_to(kernel, loop).size()) - 1; }

Nodes& siblings_of(Kernel& kernel, int loop) {
  LoopPath around = path_to(kernel, loop);
  around.pop_back();
  Nodes* nodes = &kernel.body;
  for (const Loop* outer : around) nodes = &position_of(*nodes, outer->id)->loop()->body;
  return *nodes;
}

Loop& find_loop(Kernel& kernel, int loop) { return *position_of(siblings_of(kernel, loop), loop)->loop(); }

void replace_loop(Kernel& kernel, int loop, Nodes replacement) {
  Nodes& nodes = siblings_of(kernel, loop);
  nodes.insert(nodes.erase(position_of(nodes, loop)), std::make_move_iterator(replacement.begin()),
               std::make_move_iterator(replacement.end()));
}

Loop new_loop(Kernel& kernel, std::string name) {
  const int id = kernel.new_id();
  return {.id = id, .lineage = {id}, .family = id, .name = std::move(name), .body = {}};
}

void make_piece(Kernel& kernel, Loop& loop) {
  loop.id = kernel.new_id();
  loop.lineage.push_back(loop.id);
}

isl::map loop_values(const Statement& statement, int count) {
  const std::vector<isl::pw_aff> values(statement.transform.begin(), statement.transform.begin() + count);
  return tuple_map(rank_of(statement.domain), values).intersect_domain(statement.domain);
}

isl::set iterations(const Nodes& nodes, int count) {
  isl::set all = isl::set::empty(tuple_space(count));
  for_each_statement(
      nodes, [&](const Statement& statement) { all = all.unite(loop_values(statement, count).range()); });
  return all.coalesce();
}

std::int64_t loop_stride(const Loop& loop, int depth) {
  return last_stride(iterations(loop.body, depth + 1));
}

int shared_depth(const Placement& a, const Placement& b) {
  return static_cast<int>(std::ranges::mismatch(a.loops, b.loops).in1 - a.loops.begin());
}

isl::map in_same_iteration(const Placement& a, const Placement& b, isl::map pairs, int depth) {
  for (int level = 0; level < depth; ++level) pairs = pairs.intersect(equal_at(a, b, level));
  return pairs;
}

isl::map running_before(const Placement& a, const Placement& b, isl::map pairs, int depth) {
  isl::map ordered = isl::map::empty(pairs.space());
  pairs = in_same_iteration(a, b, pairs, depth);
  for (int level = depth; level < shared_depth(a, b) && isl_map_plain_is_empty(pairs.get()) != isl_bool_true;
       ++level) {
    const auto earlier = a.loops[level]->is_descending ? isl_pw_aff_gt_map : isl_pw_aff_lt_map;
    const isl::map carried = pairs.intersect(
        isl::manage(earlier(a.statement->transform[level].copy(), b.statement->transform[level].copy())));
    if (!carried.is_empty()) ordered = ordered.unite(carried);
    pairs = pairs.intersect(equal_at(a, b, level));
  }
  return a.position < b.position ? ordered.unite(pairs) : ordered;
}

std::string label_of(const Statement& statement) {
  if (!statement.names.empty()) return statement.names.front();
  return statement.is_header ? "the loop's header" : "an unnamed statement";
}

}  // namespace floe
