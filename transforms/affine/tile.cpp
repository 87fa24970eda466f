#include "transforms/affine/tile.h"

#include <fmt/format.h>

#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/affine/reorder.h"

namespace floe {
namespace {

std::string control_name(const std::string& name, const std::set<std::string>& taken) {
  if (name.find_first_not_of(name.front()) != std::string::npos) return numbered_name(name + "_tile", taken);
  std::string repeated = name + name.front();
  while (taken.contains(repeated)) repeated += name.front();
  return repeated;
}

/// Wraps the loop over v in `control`, over T * floor(v / T), where T spans `size` iterations.
void strip_mine(Kernel& kernel, int piece, std::int64_t size, Loop control) {
  const int depth = depth_of(kernel, piece);
  Loop point = find_loop(kernel, piece);
  const std::int64_t span = size * loop_stride(point, depth);
  if (span > kLargestParameter)
    throw Refusal(fmt::format("a tile of {} iterations of loop {} spans too many values", size, point.name));
  for_each_statement(point.body, [&](Statement& statement) {
    const isl::pw_aff start = statement.transform[depth].scale_down(span).floor().scale(span);
    statement.transform.insert(statement.transform.begin() + depth, start);
  });
  control.is_descending = point.is_descending;
  control.is_ragged = point.is_ragged;
  control.location = point.location;
  control.body.emplace_back(std::move(point));
  replace_loop(kernel, piece, {std::move(control)});
}

Selection strip_mine_pieces(Kernel& kernel, const Selection& loop, std::int64_t size,
                            const std::string& name) {
  Selection controls;
  for (const int piece : loop) {
    Loop control = new_loop(kernel, name);
    controls.push_back(control.id);
    control.family = controls.front();
    strip_mine(kernel, piece, size, std::move(control));
  }
  return controls;
}

Transformed tile_nest(Kernel kernel, const std::vector<Selection>& loops,
                      const std::vector<std::int64_t>& sizes, const std::vector<std::string>& names) {
  // The point loops and those between them share the last rank, and so keep their order.
  const int count = static_cast<int>(loops.size());
  Ranks ranks = ranks_for(kernel, loops);
  for (auto& [loop, rank] : ranks) rank = count;
  std::vector<Selection> controls;
  for (int k = 0; k < count; ++k) {
    controls.push_back(strip_mine_pieces(kernel, loops[k], sizes[k], names[k]));
    for (const int control : controls.back()) ranks[control] = k;
  }
  sort_loops(kernel, std::move(ranks));
  for (Selection& control : controls) control = pieces_of(kernel, control);
  return {std::move(kernel), std::move(controls)};
}

}  // namespace

std::vector<std::string> control_names(const Kernel& kernel, const std::vector<Selection>& loops) {
  std::set<std::string> taken = names_in_nest(kernel, loops);
  std::vector<std::string> names;
  for (const Selection& loop : loops) {
    names.push_back(control_name(name_of(kernel, loop), taken));
    taken.insert(names.back());
  }
  return names;
}

Transformed tile(Kernel kernel, const std::vector<Selection>& loops, const std::vector<std::int64_t>& sizes,
                 const std::vector<std::string>& names) {
  require_nested(kernel, loops);
  if (sizes.size() != loops.size())
    throw Refusal(fmt::format("{} loops need as many tile sizes, not {}", loops.size(), sizes.size()));
  for (const std::int64_t size : sizes) require_in_range("a tile size", size, 1);
  require_loop_names(names, loops.size());
  for (const Selection& loop : loops) require_counted(kernel, loop);
  const std::vector<std::string> chosen = names.empty() ? control_names(kernel, loops) : names;
  return reorder_nest(kernel, loops,
                      [&](Kernel nest) { return tile_nest(std::move(nest), loops, sizes, chosen); });
}

}  // namespace floe
