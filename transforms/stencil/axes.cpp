#include "transforms/stencil/axes.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/isl.h"
#include "polyhedral/relaxation.h"
#include "transforms/affine/split.h"
#include "transforms/stencil/slopes.h"

namespace floe {
namespace {

/// A steeper one may come from a ring of constant size.
constexpr std::int64_t kGentleSlope = 8;
/// How far from the swept points a source may lie, which allows for the border of a wide stencil.
constexpr std::int64_t kWidestBorder = 16;

bool is_sweep(const Site& site) { return !std::ranges::contains(site.axis_loops, nullptr); }

/// The positions of the chosen sites on an axis.
isl::set positions_of(const Sweeps& sweeps, int axis, const std::function<bool(const Site&)>& is_chosen) {
  isl::set all = isl::set::empty(tuple_space(1));
  for (const Site& site : sweeps.sites)
    if (const auto& position = site.position[axis]; position && is_chosen(site))
      all = all.unite(site.place.statement->domain.apply(position->as_map()));
  return all.coalesce();
}

/// Whether its position depends on a parameter that no sweep's bounds do, as that of a point source does.
bool is_stray(const Sweeps& sweeps, const Site& site, int axis) {
  if (!site.position[axis] || site.axis_loops[axis]) return false;
  const isl::set own = site.position[axis]->as_map().range();
  return std::ranges::any_of(parameter_names(own.space()), [&](const std::string& name) {
    return involves_parameter(own, name) && std::ranges::none_of(sweeps.sites, [&](const Site& other) {
             return is_sweep(other) && involves_parameter(other.place.statement->domain, name);
           });
  });
}

isl::pw_aff at_site(const isl::pw_aff& of_parameters, const Site& site) {
  return extended(of_parameters, rank_of(site.place.statement->domain));
}

/// Whether something that runs earlier in the same step must come before the site, from a position after the
/// start. Sites are visited in order, so those before it have their positions.
bool follows_a_sweep(const Site& site, const std::vector<Link>& links, const std::set<int>& at_start) {
  return std::ranges::any_of(links, [&](const Link& link) {
    return link.sink.position == site.place.position && link.source.position < link.sink.position &&
           !at_start.contains(link.source.position);
  });
}

void place_the_rest(Sweeps& sweeps, int axis, const std::vector<Link>& links, const Ends& ends) {
  std::set<int> at_start;
  for (Site& site : sweeps.sites) {
    if (site.position[axis]) continue;
    const bool is_last = follows_a_sweep(site, links, at_start);
    if (!is_last) at_start.insert(site.place.position);
    site.position[axis] = at_site(is_last ? ends.high : ends.low, site);
  }
}

/// Twice the distance from the middle, negative below it.
isl::pw_aff beyond_middle(const Site& site, int axis, const Ends& ends) {
  return site.position[axis].value().scale(2).sub(at_site(ends.low.add(ends.high), site));
}

void fold(Sweeps& sweeps, int axis, const Ends& ends) {
  for (Site& site : sweeps.sites) {
    if (!site.position[axis]) continue;
    const isl::set& domain = site.place.statement->domain;
    const isl::pw_aff beyond = beyond_middle(site, axis, ends);
    const isl::set upper = beyond.gt_set(constant_function(rank_of(domain), 0));
    const isl::pw_aff near = site.position[axis].value();
    const isl::pw_aff far = near.sub(beyond);
    site.position[axis] = domain.is_disjoint(upper) ? near : domain.is_subset(upper) ? far : near.min(far);
  }
}

void split_values(Kernel& kernel, int id, const isl::set& values) {
  const Loop loop = find_loop(kernel, id);
  Nodes both = piece_within(kernel, loop, values);
  std::ranges::move(piece_within(kernel, loop, values.complement()), std::back_inserter(both));
  replace_loop(kernel, id, both);
}

/// So that a tile's loop runs over one stretch of the axis.
void cut_in_the_middle(Kernel& kernel, const Sweeps& sweeps, int axis, const Ends& ends) {
  std::set<int> loops;
  for (const Site& site : sweeps.sites)
    if (site.axis_loops[axis]) loops.insert(site.axis_loops[axis]->id);
  for (const int loop : loops) {
    const int rank = depth_of(kernel, loop) + 1;
    const isl::pw_aff twice = coordinate(rank, rank - 1).scale(2);
    const isl::set lower = twice.le_set(extended(ends.low.add(ends.high), rank));
    const bool is_descending = find_loop(kernel, loop).is_descending;
    split_values(kernel, loop, is_descending ? lower.complement() : lower);
  }
}

/// The parameters for which the statements that run along all axes, or the others, have instances.
isl::set parameters_with_work(const Sweeps& sweeps, bool along_all_axes) {
  isl::set some = isl::set::empty(all_parameters().space());
  for (const Site& site : sweeps.sites)
    if (is_sweep(site) == along_all_axes) some = some.unite(site.place.statement->domain.params());
  return some;
}

/// A border or a point may be set even if a size is negative, and C's `/` then rounds the other way. Such
/// cases would multiply the bounds of every tile, and are left to the original loops.
void rule_out_negative_sizes(Kernel& kernel, const Sweeps& sweeps) {
  const isl::set swept = parameters_with_work(sweeps, true);
  const isl::set beside = parameters_with_work(sweeps, false);
  for (const std::string& name : parameter_names(swept.space())) {
    const isl::set natural = parameter_function(0, name).ge_set(constant_function(0, 0)).params();
    if (!swept.is_subset(natural) || beside.intersect(kernel.context).is_subset(natural)) continue;
    kernel.context = kernel.context.intersect(natural);
    kernel.requirements.push_back({natural, name + " is negative"});
  }
}

class AxisLayout {
 public:
  AxisLayout(Kernel& kernel, int time_loop, int rank)
      : kernel_(kernel), time_loop_(time_loop), middles_(rank) {}

  Axes choose() {
    const Sweeps straight = sweeps();
    const std::vector<Link> links = links_within(kernel_, time_loop_);
    Axes unfolded{arranged(straight, links), links};
    const WallFinder finder(kernel_, time_loop_, unfolded);
    for (int axis = 0; axis < std::ssize(middles_); ++axis) {
      const std::int64_t slope = slope_along(finder, axis);
      if (slope <= kGentleSlope) continue;
      middles_[axis] = ends_of(straight, axis);
      const Axes folded{arranged(straight, links), links};
      if (slope_along(WallFinder(kernel_, time_loop_, folded), axis) >= slope) middles_[axis].reset();
    }
    if (std::ranges::none_of(middles_, &std::optional<Ends>::has_value)) return unfolded;
    for (int axis = 0; axis < std::ssize(middles_); ++axis)
      if (const auto& ends = middles_[axis]) cut_in_the_middle(kernel_, sweeps(), axis, *ends);
    const std::vector<Link> between_halves = links_within(kernel_, time_loop_);
    return {arranged(sweeps(), between_halves), between_halves};
  }

 private:
  Sweeps sweeps() {
    Sweeps found = sweeps_of(kernel_, time_loop_, static_cast<int>(middles_.size()));
    rule_out_negative_sizes(kernel_, found);
    keep_points_on_the_grid(kernel_, found, kWidestBorder);
    for (Site& site : found.sites)
      for (auto& position : site.position)
        if (position && !position->isa_aff()) position = position->gist_params(kernel_.context).coalesce();
    return found;
  }

  static std::int64_t slope_along(const WallFinder& finder, int axis) {
    const auto wall = finder.find(axis, 1);
    return wall ? wall->slope : INT64_MAX;
  }

  [[nodiscard]] Sweeps arranged(Sweeps sweeps, const std::vector<Link>& links) const {
    for (int axis = 0; axis < std::ssize(middles_); ++axis) {
      if (const auto& ends = middles_[axis]) {
        fold(sweeps, axis, *ends);
      } else if (sweeps.axes[axis].is_descending) {
        for (Site& site : sweeps.sites)
          if (auto& position = site.position[axis]) position = position->neg();
      }
      if (std::ranges::any_of(sweeps.sites, [&](const Site& site) { return !site.position[axis]; }))
        place_the_rest(sweeps, axis, links, ends_of(sweeps, axis));
    }
    return sweeps;
  }

  Kernel& kernel_;
  int time_loop_;
  std::vector<std::optional<Ends>> middles_;  ///< Of the axes that are folded.
};

}  // namespace

void keep_points_on_the_grid(Kernel& kernel, const Sweeps& sweeps, std::int64_t border) {
  const isl::map within_border(isl_context(), fmt::format("{{ [x] -> [y] : -{0} <= y - x <= {0} }}", border));
  for (const Site& site : sweeps.sites) {
    for (int axis = 0; axis < std::ssize(sweeps.axes); ++axis) {
      if (!is_stray(sweeps, site, axis)) continue;
      const isl::set grid = isl::manage(isl_set_simple_hull(positions_of(sweeps, axis, is_sweep).release()));
      const isl::set own = positions_of(sweeps, axis, [&](const Site& other) { return &other == &site; });
      const isl::set outside = own.subtract(grid.apply(within_border)).params();
      const isl::set holds = own.params().subtract(outside).gist(own.params()).coalesce();
      if (kernel.context.is_subset(holds) || kernel.context.is_disjoint(holds)) continue;
      kernel.context = kernel.context.intersect(holds).coalesce();
      kernel.requirements.push_back(
          {holds, fmt::format("{} lies off the grid along {}", label_of(*site.place.statement),
                              sweeps.axes[axis].name)});
    }
  }
}

Ends ends_of(const Sweeps& sweeps, int axis) {
  const isl::map values = as_relation(
      positions_of(sweeps, axis, [&](const Site& site) { return !is_stray(sweeps, site, axis); }), 0);
  return {general_piece(least_output(values, 0)), general_piece(greatest_output(values, 0))};
}

Axes lay_out_axes(Kernel& kernel, int time_loop, int rank) {
  return AxisLayout(kernel, time_loop, rank).choose();
}

}  // namespace floe
