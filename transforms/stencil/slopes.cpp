#include "transforms/stencil/slopes.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/extract/block_copies.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// Points for each step. No tile that fits a cache would gain from more.
constexpr std::int64_t kSteepest = 256;
/// The radius of an in-place sweep.
constexpr std::int64_t kMostLean = 4;

/// offsets[to] >= offsets[from] + gap.
struct Inequality {
  std::size_t from = 0;
  std::size_t to = 0;
  std::int64_t gap = 0;
};

/// The least solution that is not negative, by Bellman and Ford's method.
std::optional<std::vector<std::int64_t>> least_offsets(const std::vector<Inequality>& bounds,
                                                       std::size_t count) {
  std::vector<std::int64_t> offsets(count);
  for (std::size_t round = 0; round <= count; ++round) {
    const std::vector<std::int64_t> before = offsets;
    for (const Inequality& bound : bounds)
      offsets[bound.to] = std::max(offsets[bound.to], offsets[bound.from] + bound.gap);
    if (offsets == before) return offsets;
  }
  return std::nullopt;
}

/// Statements in one loop, or in its pieces, are cut alike, and so are all that handle one side value.
std::vector<Inequality> ties(const std::vector<Site>& sites, int axis, const SideValues& side) {
  const auto share_a_value = [&](const Statement& a, const Statement& b) {
    return std::ranges::any_of(a.accesses, [&](const Access& access) {
      return side.arrays.contains(access.array) &&
             std::ranges::contains(b.accesses, access.array, &Access::array);
    });
  };
  std::vector<Inequality> bounds;
  for (std::size_t a = 0; a < sites.size(); ++a) {
    for (std::size_t b = 0; b < sites.size(); ++b) {
      const Loop* loop = sites[a].axis_loops[axis];
      const Statement& first = *sites[a].place.statement;
      const Statement& second = *sites[b].place.statement;
      if ((loop && loop == sites[b].axis_loops[axis]) || first.id == second.id ||
          share_a_value(first, second))
        bounds.push_back({a, b, 0});
    }
  }
  return bounds;
}

isl::pw_aff tilted(const Wall& wall, const std::vector<isl::pw_aff>& position, const isl::pw_aff& time) {
  isl::pw_aff sum = position[wall.axis].scale(wall.sign).add(time.scale(wall.slope));
  for (int outer = 0; outer < wall.axis && wall.lean != 0; ++outer)
    sum = sum.add(position[outer].scale(wall.lean));
  return sum;
}

}  // namespace

isl::pw_aff Wall::level(std::size_t site, const std::vector<isl::pw_aff>& position,
                        const isl::pw_aff& phase_number) const {
  return tilted(*this, position, phase_number).add_constant(offsets[site]);
}

WallFinder::WallFinder(const Kernel& kernel, int time_loop, const Axes& axes, SideValues side)
    : sweeps_(axes.sweeps), side_(std::move(side)) {
  const std::vector<isl::map> places = whereabouts(kernel, time_loop, sweeps_, side_);
  for (const Link& link : axes.links) {
    if (link.is_reorderable || side_.arrays.contains(link.dependence->from.array)) continue;
    const std::size_t source = sweeps_.index_of(link.source);
    const std::size_t sink = sweeps_.index_of(link.sink);
    const isl::set all = distances(link.pairs, places[source], places[sink]).coalesce();
    if (!all.is_empty()) reaches_.push_back({source, sink, all, link.dependence});
  }
}

std::optional<std::int64_t> WallFinder::least_rise(const Reach& reach, const Wall& wall) {
  const int rank = rank_of(reach.distances);
  const isl::pw_aff rise = tilted(wall, coordinates(rank, 1, rank - 1), coordinate(rank, 0));
  const isl::val least = reach.distances.min_val(rise.as_aff());
  return least.is_int() && least.gt(-kLargestArgument) ? std::optional(least.min(kLargestArgument).num_si())
                                                       : std::nullopt;
}

std::optional<Wall> WallFinder::with_offsets(Wall wall) const {
  std::vector<Inequality> bounds = ties(sweeps_.sites, wall.axis, side_);
  for (const Reach& reach : reaches_) {
    const auto rise = least_rise(reach, wall);
    if (!rise) return std::nullopt;
    bounds.push_back({reach.source, reach.sink, -*rise});
  }
  const auto offsets = least_offsets(bounds, sweeps_.sites.size());
  // Offsets as large as the grid would only undo the tiling.
  if (!offsets || std::ranges::max(*offsets) > kSteepest) return std::nullopt;
  wall.offsets = *offsets;
  return wall;
}

std::optional<Wall> WallFinder::find(int axis, int sign) const {
  for (std::int64_t lean = 0; lean <= (axis > 0 ? kMostLean : 0); ++lean) {
    // No dependence runs back in time, so if a slope will do, so will any steeper one.
    if (!with_offsets({axis, sign, lean, kSteepest})) continue;
    for (std::int64_t slope = 0; slope <= kSteepest; ++slope)
      if (auto wall = with_offsets({axis, sign, lean, slope})) return wall;
  }
  return std::nullopt;
}

Refusal WallFinder::obstacle(int axis, int sign) const {
  Refusal refusal(
      fmt::format("no skew keeps the dependences along loop {} from running backwards between tiles",
                  sweeps_.axes[axis].name));
  const auto worst = std::ranges::min_element(reaches_, {}, [&](const Reach& reach) {
    return std::pair(least_rise(reach, {axis, sign, 0, kSteepest}).value_or(INT64_MIN),
                     reach.source != reach.sink);
  });
  const Dependence& dependence = *worst->dependence;
  refusal.notes.push_back({dependence.from.location, fmt::format("{} comes first", dependence.from.text)});
  refusal.notes.push_back(
      {dependence.to.location, fmt::format("{} must follow it, and may lie too far back along {}",
                                           dependence.to.text, sweeps_.axes[axis].name)});
  const Array& array = dependence.from.array;
  const auto is_copy = [&](std::size_t site) {
    return is_block_copy(sweeps_.sites[site].place.statement->body);
  };
  if (is_copy(worst->source) || is_copy(worst->sink))
    refusal.help =
        "if the copy's size is a product of the grid's sides, start the recipe with unflatten(); "
        "otherwise write it as a loop";
  else if (!array->has_storage() || !dependence.from.lvalue || !dependence.to.lvalue)
    refusal.help = "a call may touch any cell: write it as a loop, or move it out of the time loop";
  else if (array->element->type->kind == TypeKind::Pointer)
    refusal.help = "swap pointer variables, and store them in their fields after the loop";
  else if (array->rank() == 0)
    refusal.help = fmt::format(
        "each step needs all of the last for {0}: compute {0} from the step's number, or keep one for each "
        "step in an array",
        array->name);
  else if (axis > 0)
    refusal.help = fmt::format("give no size for {}, which leaves it whole", sweeps_.axes[axis].name);
  return refusal;
}

}  // namespace floe
