#include "polyhedral/dependences.h"

#include <algorithm>

#include "ast/build.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

std::optional<int> shared_rank(const Kernel& kernel, const Array& a, const Array& b) {
  if (a == b) return a->rank();
  for (const Alias& alias : kernel.aliases)
    if ((alias.first == a && alias.second == b) || (alias.first == b && alias.second == a))
      return alias.shared_rank;
  return std::nullopt;
}

/// An update both reads and writes. One relation then serves for all kinds, under the most telling name.
std::optional<DependenceKind> kind_of(const Access& from, const Access& to) {
  if (from.writes && to.reads) return DependenceKind::Flow;
  if (from.writes && to.writes) return DependenceKind::Output;
  if (from.reads && to.writes) return DependenceKind::Anti;
  return std::nullopt;
}

}  // namespace

std::optional<isl::map> conflicts(const Kernel& kernel, const Access& a, const Access& b) {
  const auto rank = shared_rank(kernel, a.array, b.array);
  if (!rank) return std::nullopt;
  if (a.array == b.array && a.offsets && b.offsets) return a.offsets->apply_range(b.offsets->reverse());
  const auto shared = [&](const Access& access) {
    return without_outputs(access.cells, *rank, access.array->rank() - *rank);
  };
  return shared(a).apply_range(shared(b).reverse());
}

void derive_dependences(Kernel& kernel, const std::vector<Array>& arrays) {
  const auto is_affected = [&](const Access& from, const Access& to) {
    return std::ranges::count(arrays, from.array) + std::ranges::count(arrays, to.array) > 0;
  };
  std::erase_if(kernel.dependences, [&](const auto& old) { return is_affected(old->from, old->to); });
  const auto derive = [&](const Placement& a, const Placement& b, const Access& from, const Access& to) {
    const auto kind = kind_of(from, to);
    const auto touching = kind && is_affected(from, to) ? conflicts(kernel, from, to) : std::nullopt;
    if (!touching) return;
    const isl::map pairs = running_before(a, b,
                                          touching->intersect_domain(a.statement->domain)
                                              .intersect_range(b.statement->domain)
                                              .intersect_params(kernel.context));
    if (pairs.is_empty()) return;
    kernel.dependences.push_back(std::make_shared<const Dependence>(
        Dependence{a.statement->id, b.statement->id, from, to, *kind, pairs}));
  };
  const std::vector<Placement> all = placements(kernel.body);
  for (const Placement& a : all) {
    for (const Placement& b : all) {
      if (a.position >= b.position && shared_depth(a, b) == 0) continue;
      for (const Access& from : a.statement->accesses)
        for (const Access& to : b.statement->accesses) derive(a, b, from, to);
    }
  }
}

bool is_reorderable(const Kernel& kernel, const Dependence& dependence) {
  const Access& from = dependence.from;
  return from.fold && from.fold == dependence.to.fold && from.array == dependence.to.array &&
         (kernel.may_reassociate || is_integer(from.array->element->type));
}

}  // namespace floe
