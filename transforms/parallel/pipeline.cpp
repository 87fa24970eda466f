#include "transforms/parallel/pipeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/isl.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

void unmark(Loop& loop) {
  loop.marks.parallel = loop.marks.is_dealt = loop.marks.is_step = loop.was_parallel = false;
  loop.marks.collapse = 1;
  loop.marks.schedule.clear();
}

void require_inside(const Kernel& kernel, const Selection& step, const Selection& dealt) {
  const auto is_inside = [&](int piece) {
    return std::ranges::any_of(path_to(kernel, piece),
                               [&](const Loop* loop) { return includes(dealt, loop->id); });
  };
  if (std::ranges::none_of(step, is_inside))
    throw Refusal(fmt::format("threads cannot wait at loop {}, which is not inside loop {}",
                              name_of(kernel, step), name_of(kernel, dealt)));
}

/// A step's position is counted from the least value of each loop. A skew by the trips of a pinned loop,
/// whose number is unknown, leaves none.
void require_bounded(const Kernel& kernel, int piece) {
  const LoopPath path = path_to(kernel, piece);
  if (std::ranges::none_of(path, &Loop::depends_on_data)) return;
  for (int rank = static_cast<int>(path.size()); !path[rank - 1]->depends_on_data(); --rank) {
    const isl::map to_last = tuple_map(rank, {coordinate(rank, rank - 1)});
    if (!is_bounded(iterations(path[rank - 1]->body, rank).apply(to_last)))
      throw Refusal(
          fmt::format("threads cannot number the iterations of loop {}, which moves with a loop that "
                      "can only run as written",
                      path[rank - 1]->name));
  }
}

}  // namespace

void make_serial(Loop& loop) {
  unmark(loop);
  edit_loops(loop.body, unmark);
}

Transformed pipeline(Kernel kernel, const std::vector<Selection>& dealt, const Selection& step) {
  require_nested(kernel, dealt);
  require_counted(kernel, step);
  for (const int piece : step) require_bounded(kernel, piece);
  for (const Selection& loop : dealt) {
    require_counted(kernel, loop);
    if (!step.empty()) require_inside(kernel, step, loop);
    for (const int piece : loop) {
      require_bounded(kernel, piece);
      make_serial(find_loop(kernel, piece));
      for (const Loop* around : path_to(kernel, piece)) unmark(find_loop(kernel, around->id));
    }
  }
  for (const Selection& loop : dealt)
    for (const int piece : loop) find_loop(kernel, piece).marks.is_dealt = true;
  for (const int piece : step) find_loop(kernel, piece).marks.is_step = true;
  return {std::move(kernel)};
}

}  // namespace floe
