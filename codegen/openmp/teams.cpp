#include "codegen/openmp/teams.h"

#include <algorithm>
#include <functional>

namespace floe {
namespace {

using Paths = std::vector<LoopPath>;

bool are_nested_alike(const LoopPath& a, const LoopPath& b) {
  return std::ranges::equal(
      a, b, [](const Loop* x, const Loop* y) { return x->marks.is_dealt == y->marks.is_dealt; });
}

/// What `steps_in` gives for all of the loop's body; nothing if it fails anywhere or the results differ in
/// shape.
Paths steps_in_body(LoopPath path, const std::function<Paths(const LoopPath&)>& steps_in) {
  Paths all;
  const Nodes& body = path.back()->body;
  path.push_back(nullptr);
  for (const Node& node : body) {
    path.back() = node.loop();
    const Paths own =
        node.loop() && !node.loop()->depends_on_data() && !node.loop()->role ? steps_in(path) : Paths{};
    if (own.empty() || (!all.empty() && !are_nested_alike(all.front(), own.front()))) return {};
    all.append_range(own);
  }
  return all;
}

Paths marked_steps(const LoopPath& path) {
  return path.back()->marks.is_step ? Paths{path} : steps_in_body(path, marked_steps);
}

/// A tile with work outside its marked steps is one step.
Paths steps_under(const LoopPath& path, const std::set<int>& scopes) {
  const Loop& loop = *path.back();
  if (is_innermost_dealt(loop)) {
    const Paths marked = marked_steps(path);
    return marked.empty() ? Paths{path} : marked;
  }
  if (loop.depends_on_data() || loop.role || scopes.contains(loop.id)) return {};
  return steps_in_body(path, [&](const LoopPath& inner) { return steps_under(inner, scopes); });
}

}  // namespace

bool is_innermost_dealt(const Loop& loop) {
  bool is_innermost = loop.marks.is_dealt;
  for_each_loop(loop.body,
                [&](const LoopPath& path) { is_innermost = is_innermost && !path.back()->marks.is_dealt; });
  return is_innermost;
}

std::vector<Team> find_teams(const Kernel& kernel, const std::set<int>& scopes) {
  std::vector<Team> teams;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (!teams.empty() && std::ranges::contains(path, &teams.back().root())) return;
    Paths steps = steps_under(path, scopes);
    if (steps.empty()) return;
    const auto tile =
        std::ranges::find_if(steps.front(), [](const Loop* loop) { return is_innermost_dealt(*loop); });
    const int tile_depth = static_cast<int>(tile - steps.front().begin());
    teams.push_back({static_cast<int>(path.size()) - 1, tile_depth, std::move(steps)});
  });
  return teams;
}

}  // namespace floe
