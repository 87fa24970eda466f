#include "transforms/stencil/halo.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// A flow that is longer is suspected of wrapping around a grid of constant size.
constexpr std::int64_t kWidestStencil = 16;
/// Beyond this, a tile would be nearly all halo.
constexpr std::int64_t kLongestFlow = 1024;

/// The flows from one site to another.
struct HaloLink {
  std::size_t source = 0;
  std::size_t sink = 0;
  const Dependence* dependence = nullptr;
  isl::set distances;  ///< { (phases from the source to the sink, the source's position less the sink's) }.
};

/// Some of a link's flows: at least `lapse` phases long, and from at most `reach` further out.
struct Hop {
  const HaloLink* link = nullptr;
  std::int64_t lapse = 0;
  std::int64_t reach = 0;
};

[[noreturn]] void refuse_halo(const Loop& axis, const Dependence& dependence, const std::string& reason) {
  Refusal refusal(fmt::format("overlapped tiles would need a halo without bound along {}", axis.name));
  refusal.notes = {{dependence.from.location, fmt::format("what this writes to {}", dependence.from.text)},
                   {dependence.to.location, fmt::format("is read as {} {}", dependence.to.text, reason)}};
  refusal.help = "a sweep that works in place needs the wavefront shape";
  throw Refusal(refusal);
}

/// The subscript's constant distance from the position, if it has one.
std::optional<std::int64_t> offset_of(const Site& site, int axis, const Access& access, int dimension) {
  if (!access.is_affine || !site.position[axis]) return std::nullopt;
  return as_constant(subscript_of(*site.place.statement, access, dimension).sub(*site.position[axis]));
}

Dimensions dimensions_along(const Sweeps& sweeps, int axis, const std::set<Array>& arrays) {
  Dimensions dimensions;
  for (const bool writes : {true, false}) {
    for (const Site& site : sweeps.sites) {
      if (!site.axis_loops[axis] ||
          as_constant(site.position[axis]->intersect_domain(site.place.statement->domain)))
        continue;
      for (const Access& access : site.place.statement->accesses) {
        if (access.writes != writes || !arrays.contains(access.array)) continue;
        for (int dimension = access.array->rank(); dimension-- > 0 && !dimensions.contains(access.array);)
          if (offset_of(site, axis, access, dimension)) dimensions[access.array] = dimension;
      }
    }
  }
  return dimensions;
}

void move_to_written_cell(Site& site, int axis, const Dimensions& dimensions) {
  for (const Access& access : site.place.statement->accesses) {
    if (!access.writes || !dimensions.contains(access.array)) continue;
    if (const auto offset = offset_of(site, axis, access, dimensions.at(access.array)))
      site.position[axis] = site.position[axis]->add_constant(*offset);
    return;
  }
}

isl::map time_and_place(const Sweeps& sweeps, const Site& site, int axis) {
  const isl::set& domain = site.place.statement->domain;
  const int rank = rank_of(domain);
  return tuple_map(rank, {site.step.scale(sweeps.phases).add(site.phase),
                          site.position[axis].value_or(constant_function(rank, 0)).neg()})
      .intersect_domain(domain);
}

/// A site without a position runs in every tile along the axis, so flows from it always arrive.
std::vector<HaloLink> links_of(const Sweeps& sweeps, int axis, const std::vector<Flow>& flows) {
  std::vector<isl::map> points;
  for (const Site& site : sweeps.sites) points.push_back(time_and_place(sweeps, site, axis));
  std::vector<HaloLink> links;
  for (const auto& [dependence, pairs] : flows) {
    for (std::size_t a = 0; a < points.size(); ++a) {
      for (std::size_t b = 0; b < points.size(); ++b) {
        const Site& source = sweeps.sites[a];
        const Site& sink = sweeps.sites[b];
        if (source.place.statement->id != dependence->source ||
            sink.place.statement->id != dependence->sink || !source.position[axis])
          continue;
        const isl::set distances = pairs.apply_domain(points[a]).apply_range(points[b]).deltas();
        if (distances.is_empty()) continue;
        if (!sink.position[axis])
          refuse_halo(sweeps.axes[axis], *dependence, "by a statement that every tile needs");
        links.push_back({a, b, dependence, distances});
      }
    }
  }
  return links;
}

/// The link with the longest flow, and that length.
std::pair<const HaloLink*, isl::val> longest_of(const std::vector<HaloLink>& links) {
  std::pair<const HaloLink*, isl::val> longest{nullptr, isl::val::zero(isl_context())};
  for (const HaloLink& link : links) {
    const isl::val length = link.distances.dim_max_val(1).max(link.distances.dim_min_val(1).neg());
    if (length.gt(longest.second)) longest = {&link, length};
  }
  return longest;
}

std::vector<Hop> hops_of(const std::vector<HaloLink>& links, int side) {
  const isl::pw_aff lapse = coordinate(2, 0);
  const isl::pw_aff zero = constant_function(2, 0);
  std::vector<Hop> hops;
  for (const HaloLink& link : links) {
    for (const isl::set& some : {lapse.lt_set(zero), lapse.eq_set(zero), lapse.gt_set(zero)}) {
      const isl::set part = link.distances.intersect(some);
      if (part.is_empty()) continue;
      hops.push_back({&link, part.dim_min_val(0).num_si(),
                      (side > 0 ? part.dim_max_val(1) : part.dim_min_val(1).neg()).num_si()});
    }
  }
  return hops;
}

/// Finds the least margins for the slope, as longest paths. Returns a hop whose margins grow without end, if
/// any.
const Hop* settle(Halo& halo, const std::vector<Hop>& hops) {
  const Hop* growing = nullptr;
  std::ranges::fill(halo.margins, 0);
  for (std::size_t round = 0; round <= halo.margins.size(); ++round) {
    growing = nullptr;
    for (const Hop& hop : hops) {
      const std::int64_t needed = halo.margins[hop.link->sink] + hop.reach - halo.slope * hop.lapse;
      if (needed <= halo.margins[hop.link->source]) continue;
      halo.margins[hop.link->source] = needed;
      growing = &hop;
    }
    if (!growing) break;
  }
  return growing;
}

Halo least_halo(const Sweeps& sweeps, int axis, const std::vector<Hop>& hops) {
  Halo halo{0, std::vector<std::int64_t>(sweeps.sites.size())};
  std::int64_t furthest = 0;
  for (const Hop& hop : hops) furthest = std::max(furthest, hop.reach);
  // No cycle through the sites that takes time reaches further than this.
  for (const std::int64_t steepest = furthest * std::ssize(sweeps.sites);; ++halo.slope) {
    const Hop* growing = settle(halo, hops);
    if (!growing) return halo;
    if (halo.slope == steepest)
      refuse_halo(sweeps.axes[axis], *growing->link->dependence,
                  "in the same sweep, so each point needs all those before it");
  }
}

/// The positions, with the subscripts of all that the sites touch: no cell may be taken for another's image.
isl::set with_touched_cells(isl::set positions, const Sweeps& sweeps, const Dimensions& dimensions) {
  for (const Site& site : sweeps.sites)
    for (const auto& [array, dimension] : dimensions)
      positions =
          positions.unite(cells_of(*site.place.statement, array)
                              .range()
                              .apply(tuple_map(array->rank(), {coordinate(array->rank(), dimension)})));
  return positions.coalesce();
}

}  // namespace

AxisHalos find_halos(const Kernel& kernel, Sweeps& sweeps, int axis, const std::vector<Flow>& flows,
                     const std::set<Array>& arrays) {
  AxisHalos halos{dimensions_along(sweeps, axis, arrays), isl::set::empty(tuple_space(1))};
  for (Site& site : sweeps.sites) {
    move_to_written_cell(site, axis, halos.dimensions);
    if (site.position[axis])
      halos.positions =
          halos.positions.unite(site.place.statement->domain.apply(site.position[axis]->as_map()));
  }
  halos.positions = halos.positions.intersect_params(kernel.context).coalesce();
  std::vector<HaloLink> links = links_of(sweeps, axis, flows);
  if (const isl::val length = longest_of(links).second; length.gt(kWidestStencil)) {
    const isl::set cells =
        with_touched_cells(halos.positions, sweeps, halos.dimensions).intersect_params(kernel.context);
    const Torus torus = Torus::around(is_bounded(cells) ? cells : halos.positions);
    const isl::map shorten = tuple_map(2, {coordinate(2, 0), torus.nearest(coordinate(2, 1))});
    std::vector<HaloLink> wrapped = links;
    const isl::set exists = torus.period(0).gt_set(constant_function(0, 0)).params();
    for (HaloLink& link : wrapped) link.distances = link.distances.intersect_params(exists).apply(shorten);
    if (is_bounded(cells) && longest_of(wrapped).second.lt(length)) {
      links = wrapped;
      halos.torus = torus;
      halos.positions = cells;
    }
  }
  if (const auto [link, length] = longest_of(links); length.gt(kLongestFlow))
    refuse_halo(sweeps.axes[axis], *link->dependence, "at a distance that grows with the grid");
  halos.below = least_halo(sweeps, axis, hops_of(links, -1));
  halos.above = least_halo(sweeps, axis, hops_of(links, 1));
  return halos;
}

std::int64_t radius_on_torus(const Sweeps& sweeps, int axis, const AxisHalos& halos) {
  isl::val radius = isl::val::zero(isl_context());
  const isl::set exists = halos.torus->period(0).gt_set(constant_function(0, 0)).params();
  for (const Site& site : sweeps.sites) {
    const Statement& statement = *site.place.statement;
    for (const Access& access : statement.accesses) {
      if (!halos.dimensions.contains(access.array)) continue;
      if (access.is_affine && site.position[axis]) {
        const isl::pw_aff distance =
            halos.torus
                ->nearest(subscript_of(statement, access, halos.dimensions.at(access.array))
                              .sub(*site.position[axis]))
                .intersect_params(exists)
                .floor();
        if (!distance.domain().is_empty())
          radius = radius.max(distance.max_val()).max(distance.min_val().neg());
        if (radius.le(kLongestFlow)) continue;
      }
      Refusal refusal(fmt::format("overlapped tiles cannot wrap around along {}", sweeps.axes[axis].name));
      refusal.notes = {{access.location, access.text + " is not near the point that its statement computes"}};
      throw Refusal(refusal);
    }
  }
  return radius.num_si();
}

}  // namespace floe
