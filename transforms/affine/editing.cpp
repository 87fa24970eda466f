#include "transforms/affine/editing.h"

#include <algorithm>

#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

isl::pw_aff extreme_value(const Loop& loop, int depth, bool is_greatest) {
  const isl::map values = as_relation(iterations(loop.body, depth + 1), depth);
  return (is_greatest ? greatest_output(values, 0) : least_output(values, 0)).coalesce();
}

void refresh_strides(Nodes& nodes, int depth) {
  for (Node& node : nodes) {
    Loop* loop = node.loop();
    if (!loop) continue;
    if (loop->marks.jam || loop->marks.lanes > 1) loop->marks.stride = loop_stride(*loop, depth);
    refresh_strides(loop->body, depth + 1);
  }
}

}  // namespace

Loop without_body(Loop loop) {
  loop.body.clear();
  return loop;
}

isl::pw_aff at_loop_values(const isl::pw_aff& f, const Statement& statement, int count) {
  return compose(f, rank_of(statement.domain),
                 {statement.transform.begin(), statement.transform.begin() + count});
}

isl::pw_aff first_value(const Loop& loop, int depth) {
  return extreme_value(loop, depth, loop.is_descending);
}

isl::pw_aff last_value(const Loop& loop, int depth) {
  return extreme_value(loop, depth, !loop.is_descending);
}

void refresh_strides(Kernel& kernel) { refresh_strides(kernel.body, 0); }

Selection pieces_of(const Kernel& kernel, const Selection& origins) {
  Selection pieces;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (std::ranges::any_of(path.back()->lineage, [&](int origin) { return includes(origins, origin); }))
      pieces.push_back(path.back()->id);
  });
  return pieces;
}

std::set<std::string> names_in_nest(const Kernel& kernel, const std::vector<Selection>& loops) {
  const auto is_chosen = [&](const Loop* loop) {
    return std::ranges::any_of(loops, [&](const Selection& chosen) { return includes(chosen, loop->id); });
  };
  std::set<std::string> names;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (std::ranges::none_of(path, is_chosen)) return;
    for (const Loop* loop : path) names.insert(loop->name);
  });
  return names;
}

std::string numbered_name(const std::string& stem, const std::set<std::string>& taken) {
  std::string name = stem;
  for (int number = 2; taken.contains(name); ++number) name = stem + std::to_string(number);
  return name;
}

bool is_legal(const Kernel& kernel) {
  try {
    check_legality(kernel, "");
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace floe
