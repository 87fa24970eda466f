#include "polyhedral/links.h"

#include <algorithm>
#include <map>

#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// For each statement and array, the pairs of its instances that write one cell and must stay in order.
using Rewrites = std::map<std::pair<int, Array>, isl::map>;

template <typename Key>
void add_pairs(std::map<Key, isl::map>& all, const Key& key, const isl::map& pairs) {
  const auto [entry, is_new] = all.emplace(key, pairs);
  if (!is_new) entry->second = entry->second.unite(pairs);
}

Rewrites rewrites_in(const Kernel& kernel) {
  Rewrites rewrites;
  for (const auto& dependence : kernel.dependences)
    if (dependence->source == dependence->sink && dependence->from.writes && dependence->to.writes &&
        !is_reorderable(kernel, *dependence))
      add_pairs(rewrites, {dependence->source, dependence->from.array}, dependence->pairs);
  return rewrites;
}

/// If x -> x' is a rewrite and x' -> y a pair, x -> y follows; likewise at the other end.
isl::map direct_pairs(const Dependence& dependence, const Rewrites& rewrites) {
  const bool ends_in_write = dependence.kind == DependenceKind::Anti;
  const auto again = rewrites.find(ends_in_write ? std::pair(dependence.sink, dependence.to.array)
                                                 : std::pair(dependence.source, dependence.from.array));
  const isl::map& pairs = dependence.pairs;
  if (again == rewrites.end()) return pairs;
  return pairs.subtract(ends_in_write ? pairs.apply_range(again->second) : again->second.apply_range(pairs));
}

}  // namespace

std::vector<Link> links_within(const Kernel& kernel, int loop) {
  const LoopPath path = path_to(kernel, loop);
  std::vector<Placement> inside = placements(kernel.body);
  std::erase_if(inside,
                [&](const Placement& place) { return std::ranges::count(place.loops, path.back()) == 0; });
  const Rewrites rewrites = rewrites_in(kernel);
  std::map<std::tuple<int, int, int, bool>, Link> links;
  for (const auto& dependence : kernel.dependences) {
    const bool may_reorder = is_reorderable(kernel, *dependence);
    std::optional<isl::map> direct;
    for (const Placement& a : inside) {
      for (const Placement& b : inside) {
        if (a.statement->id != dependence->source || b.statement->id != dependence->sink) continue;
        if (!direct) direct = direct_pairs(*dependence, rewrites);
        const auto [entry, is_new] =
            links.try_emplace({a.position, b.position, dependence->from.array->id, may_reorder},
                              Link{a, b, *direct, dependence.get(), may_reorder});
        if (!is_new) entry->second.pairs = entry->second.pairs.unite(*direct);
      }
    }
  }
  std::vector<Link> all;
  for (auto& [key, link] : links) {
    link.pairs = link.pairs.intersect_domain(link.source.statement->domain)
                     .intersect_range(link.sink.statement->domain)
                     .intersect_params(kernel.context);
    link.pairs = in_same_iteration(link.source, link.sink, link.pairs, std::ssize(path) - 1).coalesce();
    if (!link.pairs.is_empty()) all.push_back(std::move(link));
  }
  return all;
}

isl::set distances(const isl::map& pairs, const std::vector<isl::pw_aff>& source,
                   const std::vector<isl::pw_aff>& sink) {
  return pairs.apply_domain(tuple_map(domain_rank(pairs), source))
      .apply_range(tuple_map(range_rank(pairs), sink))
      .deltas()
      .project_out_all_params();
}

}  // namespace floe
