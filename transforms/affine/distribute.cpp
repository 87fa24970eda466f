#include "transforms/affine/distribute.h"

#include <algorithm>
#include <map>
#include <utility>

#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

bool stands_alone(const Node& node) { return node.loop() || node.statement()->is_source; }

/// One group for each loop or source statement. Floe's own statements stay with what precedes them, if
/// anything does.
std::vector<Nodes> groups_of(const Nodes& body) {
  std::vector<Nodes> groups(1);
  bool is_taken = false;
  for (const Node& node : body) {
    if (stands_alone(node) && std::exchange(is_taken, true)) groups.emplace_back();
    groups.back().push_back(node);
  }
  return groups;
}

std::vector<Nodes> halves_of(const Nodes& body, const Selection& inner) {
  const auto cut = std::ranges::find_if(body, [&](const Node& node) {
    bool holds_it = false;
    for_each_loop({node}, [&](const LoopPath& path) {
      holds_it = holds_it || std::ranges::contains(inner, path.back()->id);
    });
    return holds_it;
  });
  if (cut == body.end()) throw Refusal("the loop to distribute at must be inside the loop to distribute");
  if (cut == body.begin()) throw Refusal("nothing comes before the loop to distribute at");
  return {{body.begin(), cut}, {cut, body.end()}};
}

Transformed distribute_groups(Kernel kernel, const Selection& loop,
                              const std::function<std::vector<Nodes>(const Nodes&)>& grouping) {
  require_changeable(kernel, loop);
  std::vector<Selection> copies;
  // Copies of different pieces are one loop if they start with the same appearance of the same statement.
  std::map<std::pair<int, int>, std::size_t> index_of;
  for (const int piece : loop) {
    const Loop original = find_loop(kernel, piece);
    std::map<int, int> appearances;
    Nodes replacement;
    for (Nodes& group : grouping(original.body)) {
      const int first = placements(group).front().statement->id;
      const auto [entry, is_new] = index_of.try_emplace({first, appearances[first]++}, copies.size());
      if (is_new) copies.emplace_back();
      Loop copy = without_body(original);
      make_piece(kernel, copy);
      copies[entry->second].push_back(copy.id);
      copy.family = copies[entry->second].front();
      copy.body = std::move(group);
      replacement.emplace_back(std::move(copy));
    }
    replace_loop(kernel, piece, std::move(replacement));
  }
  refresh_strides(kernel);
  return {std::move(kernel), std::move(copies)};
}

}  // namespace

Transformed distribute(Kernel kernel, const Selection& loop) {
  return distribute_groups(std::move(kernel), loop, groups_of);
}

Transformed distribute_at(Kernel kernel, const Selection& loop, const Selection& inner) {
  return distribute_groups(std::move(kernel), loop,
                           [&](const Nodes& body) { return halves_of(body, inner); });
}

}  // namespace floe
