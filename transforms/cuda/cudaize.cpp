#include "transforms/cuda/cudaize.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/grid.h"
#include "polyhedral/legality.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/tile.h"

namespace floe {
namespace {

/// Eight warps hide latency, and several such blocks fit a multiprocessor.
constexpr int kUsualThreads = 256;

void forget_openmp(Kernel& kernel) {
  edit_loops(kernel.body, [](Loop& loop) {
    loop.marks.parallel = loop.marks.is_dealt = loop.marks.is_step = loop.was_parallel = false;
    loop.marks.collapse = 1;
    loop.marks.schedule.clear();
  });
}

void mark_grid(Loop& loop, const GridMark& grid) {
  loop.marks.grid = grid;
  loop.marks.lanes = 1;
  loop.marks.jam = false;
}

void require_no_side_effects(const Kernel& kernel) {
  for_each_statement(kernel.body, [](const Statement& statement) {
    for (const Access& access : statement.accesses) {
      if (access.array->kind != ArrayKind::Token) continue;
      Refusal refusal("the region cannot run on a GPU");
      refusal.notes.push_back(
          {access.location, access.text + " has effects or touches memory that Floe cannot follow"});
      refusal.help =
          "put #pragma scop and #pragma endscop around the loops alone; unflatten() reads memset and memcpy "
          "as loops";
      throw Refusal(refusal);
    }
  });
}

int threads_for(const Kernel& kernel, const GridChoice& choice, std::size_t axis) {
  if (!choice.sizes.empty()) return static_cast<int>(choice.sizes[axis]);
  std::int64_t most = 1;
  for (const int piece : choice.threads[axis]) {
    const LoopPath path = path_to(kernel, piece);
    const bool is_alone = choice.threads.size() == 1 && !path.back()->is_ragged;
    const BlockShape usual{is_alone ? kUsualThreads : kWarp, kUsualThreads / kWarp, 1};
    const auto count = numbering_of(kernel, *path.back(), static_cast<int>(path.size()) - 1).count;
    most = std::max(most, count.value_or(usual[axis]));
  }
  return static_cast<int>(most);
}

/// Gives the innermost parallel loops of a nest the axes x, y and z. Returns how many it has used.
int share_among_threads(Kernel& kernel, Loop& loop, const BlockShape& shape) {
  if (loop.depends_on_data()) return 0;
  int axis = 0;
  for (Node& node : loop.body)
    if (node.loop()) axis = std::max(axis, share_among_threads(kernel, *node.loop(), shape));
  if (axis == std::ssize(shape) || shape[axis] == 1 || loop.marks.lanes > 1) return axis;
  const auto count = numbering_of(kernel, loop, depth_of(kernel, loop.id)).count;
  const bool is_short = count && *count * 4 < std::min(shape[axis], kWarp);
  if (is_short || !can_be_parallel(kernel, loop.id)) return axis;
  mark_grid(loop, {GridLevel::Thread, axis, shape[axis]});
  return axis + 1;
}

/// Without threads of its own, a nest inside a block would run on the first thread alone.
void share_idle_nests(Kernel& kernel, Loop& loop, const BlockShape& shape) {
  if (is_over_threads(loop) || loop.depends_on_data()) return;
  if (!is_mapped(loop) && !has_loop(loop.body, is_mapped)) {
    share_among_threads(kernel, loop, shape);
    return;
  }
  for (Node& node : loop.body)
    if (node.loop()) share_idle_nests(kernel, *node.loop(), shape);
}

/// The parallel loops between a block loop and its threads get blocks too, the innermost along x.
void add_block_axes(Kernel& kernel, Loop& outermost) {
  std::vector<Loop*> chain{&outermost};
  while (chain.size() < 3 && chain.back()->body.size() == 1) {
    Loop* next = chain.back()->body.front().loop();
    if (!next || is_mapped(*next) || !can_be_parallel(kernel, next->id)) break;
    chain.insert(chain.end(), next);
  }
  for (int k = 0; k < std::ssize(chain); ++k)
    mark_grid(*chain[chain.size() - 1 - k], {GridLevel::Block, k, 0});
}

/// A parallel loop goes to the blocks. If none inside it suits the threads, it is tiled for them.
void give_grid(Kernel& kernel, int id) {
  Loop& loop = find_loop(kernel, id);
  const GridMark blocks{GridLevel::Block, 0, 0};
  mark_grid(loop, blocks);
  share_idle_nests(kernel, loop, {kUsualThreads, 1, 1});
  if (has_loop(loop.body, is_mapped)) return add_block_axes(kernel, loop);
  mark_grid(loop, {GridLevel::Thread, 0, kUsualThreads});
  Transformed tiled = tile(std::move(kernel), {{id}}, {kUsualThreads}, {});
  kernel = std::move(tiled.kernel);
  mark_grid(find_loop(kernel, tiled.loops[0][0]), blocks);
}

std::vector<int> loops_among(const Nodes& nodes) {
  std::vector<int> loops;
  for (const Node& node : nodes)
    if (node.loop()) loops.push_back(node.loop()->id);
  return loops;
}

void map_host_loops(Kernel& kernel, const std::vector<int>& loops) {
  for (const int id : loops) {
    Loop& loop = find_loop(kernel, id);
    if (is_mapped(loop))
      share_idle_nests(kernel, loop, block_shape(loop));
    else if (!loop.depends_on_data() && !has_loop(loop.body, is_mapped) && can_be_parallel(kernel, id))
      give_grid(kernel, id);
    else if (!loop.is_ragged)
      map_host_loops(kernel, loops_among(loop.body));
  }
}

void require_valid(const Kernel& kernel, const GridChoice& choice, const std::vector<Selection>& all) {
  if (all.empty()) throw Refusal("cudaize needs loops for block, for thread or for both");
  if (std::max({choice.blocks.size(), choice.threads.size(), choice.sizes.size()}) > 3)
    throw Refusal("a grid has three axes for blocks, and three for threads");
  if (!choice.threads.empty() && !choice.sizes.empty() && choice.sizes.size() != choice.threads.size())
    throw Refusal(fmt::format("{} thread loops need as many sizes, not {}", choice.threads.size(),
                              choice.sizes.size()));
  for (const std::int64_t size : choice.sizes) require_in_range("a number of threads", size, 1);
  require_nested(kernel, all);
  for (const Selection& loop : all) require_changeable(kernel, loop);
  require_no_side_effects(kernel);
}

}  // namespace

Transformed cudaize(Kernel kernel, const GridChoice& choice) {
  std::vector<Selection> all = choice.blocks;
  all.append_range(choice.threads);
  require_valid(kernel, choice, all);
  forget_openmp(kernel);
  for (int axis = 0; axis < std::ssize(choice.blocks); ++axis)
    for (const int piece : choice.blocks[axis])
      mark_grid(find_loop(kernel, piece), {GridLevel::Block, axis, 0, choice.resident});
  for (int axis = 0; axis < std::ssize(choice.threads); ++axis) {
    const GridMark grid{GridLevel::Thread, axis, threads_for(kernel, choice, axis)};
    for (const int piece : choice.threads[axis]) mark_grid(find_loop(kernel, piece), grid);
  }
  if (choice.threads.empty()) {
    BlockShape shape{kUsualThreads, 1, 1};
    std::ranges::copy(choice.sizes, shape.begin());
    for (const int piece : choice.blocks.front()) {
      const LoopPath path = path_to(kernel, piece);
      share_idle_nests(kernel, find_loop(kernel, path[launch_depth(path)]->id), shape);
    }
  }
  return {std::move(kernel), std::move(all)};
}

Kernel with_whole_region_mapped(Kernel kernel) {
  forget_openmp(kernel);
  map_host_loops(kernel, loops_among(kernel.body));
  return kernel;
}

}  // namespace floe
