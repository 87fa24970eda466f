#include "polyhedral/grid.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

constexpr int kMostThreadsAlongZ = 64;

void check_block_size(const Loop& launch) {
  const BlockShape shape = block_shape(launch);
  const double threads = 1.0 * shape[0] * shape[1] * shape[2];
  if (threads <= kMostThreads && shape[2] <= kMostThreadsAlongZ) return;
  Refusal refusal(
      fmt::format("a block would have {} x {} x {} threads, but CUDA allows {} in all and {} along z",
                  shape[0], shape[1], shape[2], kMostThreads, kMostThreadsAlongZ));
  refusal.help = "make the tiles smaller, or give each thread several iterations: threads = {32, 8}";
  throw Refusal(refusal);
}

bool share_an_axis(const GridMark& a, const GridMark& b) {
  return a.level == b.level && (a.axis == b.axis || (a.axis < kColumnAxis) != (b.axis < kColumnAxis));
}

}  // namespace

bool has_loop(const Nodes& nodes, const std::function<bool(const Loop&)>& chosen) {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return node.loop() && (chosen(*node.loop()) || has_loop(node.loop()->body, chosen));
  });
}

int launch_depth(const LoopPath& path) {
  return static_cast<int>(std::ranges::find_if(path, [](const Loop* loop) { return is_mapped(*loop); }) -
                          path.begin());
}

int depth_of_axis(const LoopPath& path, GridLevel level, int axis) {
  const auto found = std::ranges::find_if(path, [&](const Loop* loop) {
    return loop->marks.grid.level == level && loop->marks.grid.axis == axis;
  });
  return found == path.end() ? -1 : static_cast<int>(found - path.begin());
}

BlockShape block_shape(const Loop& launch) {
  BlockShape shape{1, 1, 1};
  int least_total = 1;
  const auto widen = [&](const Loop& loop) {
    const GridMark& grid = loop.marks.grid;
    int& threads = grid.axis >= kColumnAxis ? least_total : shape[grid.axis];
    threads = std::max(threads, grid.threads);
  };
  widen(launch);
  for_each_loop(launch.body, [&](const LoopPath& path) { widen(*path.back()); });
  return shape == BlockShape{1, 1, 1} ? BlockShape{least_total, 1, 1} : shape;
}

isl::pw_aff Numbering::of(const Statement& statement) const {
  return compose(number, rank_of(statement.domain),
                 {statement.transform.begin(), statement.transform.begin() + rank_of(number.domain())});
}

Numbering numbering_of(const Kernel& kernel, const Loop& loop, int depth) {
  const isl::set values = iterations(loop.body, depth + 1).intersect_params(kernel.context);
  const std::int64_t stride = last_stride(values);
  const isl::pw_aff value = coordinate(depth + 1, depth);
  const auto window = values.is_empty() ? std::nullopt : fixed_window(as_relation(values, depth));
  if (!window) return {value.scale_down(stride).floor(), std::nullopt};
  return {value.sub(extended(window->origin, 1)).scale_down(stride).floor(),
          (window->extent - 1) / stride + 1};
}

void check_grid_marks(const LoopPath& path) {
  const Loop& loop = *path.back();
  if (!is_mapped(loop)) return;
  const int launch = launch_depth(path);
  if (path[launch] == &loop) check_block_size(loop);
  for (int depth = 0; depth < std::ssize(path); ++depth) {
    const Loop& outer = *path[depth];
    if (&outer != &loop && share_an_axis(outer.marks.grid, loop.marks.grid))
      throw Refusal(fmt::format("loops {} and {} would take the same axis of the grid, one inside the other",
                                outer.name, loop.name));
    if (outer.is_pinned && depth >= launch)
      throw Refusal(fmt::format("loop {} cannot be mapped: data end loop {}, inside the same launch",
                                loop.name, outer.name));
    if (outer.is_ragged && (depth < launch || is_over_blocks(loop)))
      throw Refusal(fmt::format("the grid of loop {} would not be known at its launch: data bound loop {}",
                                loop.name, outer.name));
  }
}

}  // namespace floe
