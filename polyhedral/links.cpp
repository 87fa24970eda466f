#include "polyhedral/links.h"

#include <algorithm>
#include <map>

#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// For each statement and array, the pairs of its instances that write one cell and must stay in order.
using Rewrites = std::map<std::pair<int, Array>, isl::map>;

Rewrites rewrites_in(const Kernel& kernel) {
  Rewrites rewrites;
  for (const auto& dependence : kernel.dependences) {
    if (dependence->source != dependence->sink || !dependence->from.writes || !dependence->to.writes ||
        is_reorderable(kernel, *dependence))
      continue;
    const auto [entry, is_new] =
        rewrites.try_emplace({dependence->source, dependence->from.array}, dependence->pairs);
    if (!is_new) entry->second = entry->second.unite(dependence->pairs);
  }
  return rewrites;
}

/// Dependences of one kind between the same two statements and arrays. The offsets of a stencil coalesce.
struct Bundle {
  const Dependence* first = nullptr;
  isl::map pairs;
};

std::vector<Bundle> bundles_of(const Kernel& kernel,
                               const std::function<bool(const Dependence&)>& is_wanted) {
  std::map<std::tuple<int, int, int, int, DependenceKind, bool>, std::size_t> numbers;
  std::vector<Bundle> bundles;
  for (const auto& dependence : kernel.dependences) {
    if (!is_wanted(*dependence)) continue;
    const auto [entry, is_new] =
        numbers.try_emplace({dependence->source, dependence->sink, dependence->from.array->id,
                             dependence->to.array->id, dependence->kind, is_reorderable(kernel, *dependence)},
                            bundles.size());
    if (is_new)
      bundles.push_back({dependence.get(), dependence->pairs});
    else
      bundles[entry->second].pairs = bundles[entry->second].pairs.unite(dependence->pairs).coalesce();
  }
  return bundles;
}

/// If x -> x' is a rewrite and x' -> y a pair, x -> y follows; likewise at the other end.
isl::map direct_pairs(const Bundle& bundle, const Rewrites& rewrites) {
  const Dependence& dependence = *bundle.first;
  const bool ends_in_write = dependence.kind == DependenceKind::Anti;
  const auto again = rewrites.find(ends_in_write ? std::pair(dependence.sink, dependence.to.array)
                                                 : std::pair(dependence.source, dependence.from.array));
  const isl::map& pairs = bundle.pairs;
  if (again == rewrites.end()) return pairs;
  return pairs.subtract(ends_in_write ? pairs.apply_range(again->second) : again->second.apply_range(pairs));
}

}  // namespace

std::vector<Link> links_within(const Kernel& kernel, int loop) {
  const LoopPath path = path_to(kernel, loop);
  std::map<int, std::vector<Placement>> pieces;
  for (const Placement& place : placements(kernel.body))
    if (std::ranges::contains(place.loops, path.back())) pieces[place.statement->id].push_back(place);
  const auto is_inside = [&](const Dependence& dependence) {
    return pieces.contains(dependence.source) && pieces.contains(dependence.sink);
  };
  const Rewrites rewrites = rewrites_in(kernel);
  std::vector<Link> links;
  for (const Bundle& bundle : bundles_of(kernel, is_inside)) {
    const isl::map direct = direct_pairs(bundle, rewrites).intersect_params(kernel.context);
    for (const Placement& a : pieces[bundle.first->source]) {
      for (const Placement& b : pieces[bundle.first->sink]) {
        const isl::map between =
            direct.intersect_domain(a.statement->domain).intersect_range(b.statement->domain);
        const isl::map pairs = in_same_iteration(a, b, between, static_cast<int>(path.size()) - 1).coalesce();
        if (!pairs.is_empty())
          links.push_back({a, b, pairs, bundle.first, is_reorderable(kernel, *bundle.first)});
      }
    }
  }
  return links;
}

isl::set distances(const isl::map& pairs, const std::vector<isl::pw_aff>& source,
                   const std::vector<isl::pw_aff>& sink) {
  return distances(pairs, tuple_map(domain_rank(pairs), source), tuple_map(range_rank(pairs), sink));
}

isl::set distances(const isl::map& pairs, const isl::map& source, const isl::map& sink) {
  return pairs.apply_domain(source).apply_range(sink).deltas().project_out_all_params();
}

}  // namespace floe
