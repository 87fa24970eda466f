#include "transforms/storage/window.h"

#include <algorithm>

#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// An array of constant size has a bounded number of levels in use even where it is all of them.
constexpr std::int64_t kMostLevels = 16;

/// The subscript that the time loop alone moves wherever it writes the array.
std::optional<int> level_dimension(Kernel& kernel, int time_loop, const Array& array) {
  const int depth = depth_inside(kernel, time_loop);
  const isl::map written = footprint(body_of(kernel, time_loop), depth, array, &Access::writes);
  const isl::map outer = tuple_map(depth, coordinates(depth, 0, depth - 1));
  const auto spread = [](const isl::map& values) {
    return values.reverse().apply_range(values).deltas().dim_max_val(0);
  };
  for (int dimension = 0; dimension < array->rank() && !written.is_empty(); ++dimension) {
    const isl::map levels =
        written.apply_range(tuple_map(array->rank(), {coordinate(array->rank(), dimension)}));
    if (spread(levels).lt(spread(outer.reverse().apply_range(levels)))) return dimension;
  }
  return std::nullopt;
}

std::optional<Kernel> with_window(Kernel kernel, int time_loop, const Array& array) {
  const auto local = expand_local_array(kernel, array, depth_of(kernel, time_loop));
  const auto dimension = local ? level_dimension(kernel, time_loop, local->array) : std::nullopt;
  if (!dimension) return std::nullopt;
  std::vector<const Node*> nodes;
  for (const Node& node : body_of(kernel, local->loop)) nodes.push_back(&node);
  const auto modulus = rolling_modulus(kernel, nodes, depth_inside(kernel, local->loop), local->array,
                                       *dimension, kMostLevels);
  if (!modulus) return std::nullopt;
  std::vector<isl::pw_aff> place = coordinates(local->array->rank(), 0, local->array->rank());
  place[*dimension] = place[*dimension].mod(*modulus);
  const isl::map window = tuple_map(local->array->rank(), place);
  for_each_statement(kernel.body, [&](Statement& statement) {
    for (Access& access : statement.accesses)
      if (access.array == local->array) access.cells = access.cells.apply_range(window);
  });
  derive_dependences(kernel, {array, local->array});
  return kernel;
}

}  // namespace

Kernel with_time_windows(Kernel kernel, int time_loop) {
  if (find_loop(kernel, time_loop).depends_on_data()) return kernel;
  for (const Array& array : std::vector(kernel.arrays)) {
    if (!is_local_array(array) || array->expanded_rank > depth_inside(kernel, time_loop)) continue;
    if (auto windowed = with_window(kernel, time_loop, array)) kernel = std::move(*windowed);
  }
  return kernel;
}

}  // namespace floe
