#include "transforms/parallel/pipeline.h"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

void make_serial(Loop& loop) {
  unmark(loop);
  edit_loops(loop.body, unmark);
}

Transformed pipeline(Kernel kernel, const std::vector<Selection>& dealt, const Selection& step) {
  require_nested(kernel, dealt);
  require_counted(kernel, step);
  for (const Selection& loop : dealt) {
    require_counted(kernel, loop);
    if (!step.empty()) require_inside(kernel, step, loop);
    for (const int piece : loop) {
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
