#include "transforms/stencil/side_values.h"

#include <algorithm>

#include "polyhedral/isl.h"
#include "transforms/storage/recompute.h"

namespace floe {
namespace {

/// How far a temporary's values travel, least first.
enum class Travel : std::uint8_t { Nowhere, InSpace, TooFar };

std::vector<isl::pw_aff> time_and_space(const Site& site, std::int64_t phases) {
  std::vector<isl::pw_aff> all{site.step.scale(phases).add(site.phase)};
  for (const auto& position : site.position) all.push_back(position.value());
  return all;
}

/// A value may go any distance along an axis on which its producer has no loop.
Travel travel_of(const Link& link, const Sweeps& sweeps) {
  const Site& source = sweeps.sites[sweeps.index_of(link.source)];
  const Site& sink = sweeps.sites[sweeps.index_of(link.sink)];
  const isl::set apart =
      distances(link.pairs, time_and_space(source, sweeps.phases), time_and_space(sink, sweeps.phases));
  Travel travel = Travel::Nowhere;
  for (int k = 0; k < rank_of(apart); ++k) {
    const isl::val furthest = apart.dim_max_val(k).max(apart.dim_min_val(k).neg());
    if (furthest.is_zero()) continue;
    if (k == 0 || (!furthest.is_int() && source.axis_loops[k - 1])) return Travel::TooFar;
    travel = Travel::InSpace;
  }
  return travel;
}

std::map<Array, Travel> travels_of_temporaries(const Kernel& kernel, const Axes& axes) {
  std::map<Array, Travel> travels;
  for (const Array& array : kernel.arrays)
    travels[array] = array->kind == ArrayKind::Temporary ? Travel::Nowhere : Travel::TooFar;
  for (const Link& link : axes.links) {
    const Array& array = link.dependence->from.array;
    if (travels[array] != Travel::TooFar)
      travels[array] = std::max(travels[array], travel_of(link, axes.sweeps));
  }
  for (const Placement& place : placements(kernel.body))
    if (axes.sweeps.index_of(place) >= axes.sweeps.sites.size())
      for (const Access& access : place.statement->accesses) travels[access.array] = Travel::TooFar;
  return travels;
}

/// With the array, its producers and whatever temporaries those touch. None if a producer does more than
/// that.
std::optional<SideValues> with_array(SideValues side, const Array& array, const Sweeps& sweeps,
                                     const std::map<Array, Travel>& travels) {
  const auto is_near = [&](const Array& other) { return travels.at(other) != Travel::TooFar; };
  if (!side.arrays.insert(array).second) return side;
  for (const Site& site : sweeps.sites) {
    const Statement& statement = *site.place.statement;
    if (!touches(statement, {array}, &Access::writes)) continue;
    if (!statement.guards.empty()) return std::nullopt;
    side.producers.insert(statement.id);
    for (const Access& access : statement.accesses) {
      if (access.writes && !is_near(access.array)) return std::nullopt;
      const auto more = is_near(access.array) ? with_array(side, access.array, sweeps, travels) : side;
      if (!more) return std::nullopt;
      side = *more;
    }
  }
  return side;
}

}  // namespace

SideValues find_side_values(const Kernel& kernel, const Axes& axes) {
  const std::map<Array, Travel> travels = travels_of_temporaries(kernel, axes);
  SideValues side;
  for (const Array& array : kernel.arrays)
    if (travels.at(array) == Travel::InSpace)
      side = with_array(side, array, axes.sweeps, travels).value_or(side);
  for (const Site& site : axes.sweeps.sites) {
    const Statement& statement = *site.place.statement;
    if (!side.producers.contains(statement.id) && touches(statement, side.arrays, &Access::reads))
      side.consumers.insert(statement.id);
  }
  return side;
}

std::vector<isl::map> whereabouts(const Kernel& kernel, int time_loop, const Sweeps& sweeps,
                                  const SideValues& side) {
  std::vector<isl::map> all;
  TileRuns consumers;
  for (const Site& site : sweeps.sites) {
    const Statement& statement = *site.place.statement;
    all.push_back(tuple_map(rank_of(statement.domain), time_and_space(site, sweeps.phases)));
    if (!side.consumers.contains(statement.id)) continue;
    const isl::map own = all.back().intersect_domain(statement.domain);
    const auto [entry, is_new] = consumers.emplace(statement.id, own);
    if (!is_new) entry->second = entry->second.unite(own);
  }
  if (consumers.empty()) return all;
  const TileRuns needed = needed_by(kernel, consumers, flows_within(kernel, time_loop, side.arrays), false);
  for (std::size_t k = 0; k < all.size(); ++k) {
    const int id = sweeps.sites[k].place.statement->id;
    if (side.producers.contains(id))
      all[k] = needed.contains(id) ? needed.at(id) : isl::map::empty(all[k].space());
  }
  return all;
}

}  // namespace floe
