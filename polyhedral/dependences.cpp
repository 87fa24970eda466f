#include "polyhedral/dependences.h"

#include <algorithm>

#include "ast/build.h"
#include "polyhedral/grid.h"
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

isl::map unseparated(const Access& a, const Access& b, isl::map pairs) {
  for (const Separation& first : a.separations) {
    for (const Separation& second : b.separations) {
      // A command that gives a statement more counters may not have brought its separations along.
      if (first.may_meet == second.may_meet && domain_rank(first.position) == domain_rank(pairs) &&
          domain_rank(second.position) == range_rank(pairs))
        pairs = pairs.intersect(
            first.position.apply_range(*first.may_meet).apply_range(second.position.reverse()));
    }
  }
  return pairs;
}

/// An update both reads and writes. One relation then serves for all kinds, under the most telling name.
std::optional<DependenceKind> kind_of(const Access& from, const Access& to) {
  if (from.writes && to.reads) return DependenceKind::Flow;
  if (from.writes && to.writes) return DependenceKind::Output;
  if (from.reads && to.writes) return DependenceKind::Anti;
  return std::nullopt;
}

/// The same pairs as `ordered`, which are those of `touching` where `a` runs first. Skewed tiles mostly leave
/// a grid's cells in the order that the loops inside them give, which takes far fewer pieces to state.
isl::map without_tiles(const Placement& a, const Placement& b, const isl::map& touching,
                       const isl::map& ordered) {
  if (ordered.n_basic_map() < 3) return ordered;
  Statement first = *a.statement;
  Statement second = *b.statement;
  const int depth = shared_depth(a, b);
  const auto is_tile = [](const isl::pw_aff& value) { return value.as_map().wrap().involves_locals(); };
  int tiles = 0;
  for (int level = 0; level < depth; ++level) {
    if (!is_tile(first.transform[level]) && !is_tile(second.transform[level])) continue;
    ++tiles;
    for (Statement* own : {&first, &second})
      own->transform[level] = constant_function(rank_of(own->domain), 0);
  }
  if (tiles == 0) return ordered;
  const Placement plain_a{&first, a.loops, a.position};
  const Placement plain_b{&second, b.loops, b.position};
  const isl::map plain = running_before(plain_a, plain_b, touching);
  const bool is_same =
      running_before(b, a, plain.reverse()).is_empty() &&
      running_before(plain_b, plain_a, ordered.reverse()).is_empty() &&
      (a.position != b.position || in_same_iteration(plain_a, plain_b, ordered, depth).is_empty());
  return is_same ? plain : ordered;
}

}  // namespace

std::optional<isl::map> conflicts(const Kernel& kernel, const Access& a, const Access& b) {
  const auto rank = shared_rank(kernel, a.array, b.array);
  if (!rank) return std::nullopt;
  const auto shared = [&](const Access& access) {
    return without_outputs(access.cells, *rank, access.array->rank() - *rank);
  };
  if (a.array != b.array) return shared(a).apply_range(shared(b).reverse());
  const isl::map pairs = a.offsets && b.offsets ? a.offsets->apply_range(b.offsets->reverse())
                                                : a.cells.apply_range(b.cells.reverse());
  return a.writes || b.writes ? unseparated(a, b, pairs) : pairs;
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
    const isl::map both = touching->intersect_domain(a.statement->domain)
                              .intersect_range(b.statement->domain)
                              .intersect_params(kernel.context);
    isl::map pairs = running_before(a, b, both);
    if (pairs.is_empty()) return;
    if (from.array->kind != ArrayKind::Temporary) pairs = without_tiles(a, b, both, pairs);
    kernel.dependences.push_back(std::make_shared<const Dependence>(
        Dependence{a.statement->id, b.statement->id, from, to, *kind, pairs}));
  };
  const std::vector<Placement> all = placements(kernel.body);
  std::vector<isl::set> sizes;
  for (std::size_t k = 0; kernel.inspector && k < all.size(); ++k)
    sizes.push_back(all[k].statement->domain.params());
  for (const Placement& a : all) {
    for (const Placement& b : all) {
      if (a.position >= b.position && shared_depth(a, b) == 0) continue;
      // Most statements of a run-time choice exclude each other.
      if (kernel.inspector && sizes[a.position].is_disjoint(sizes[b.position])) continue;
      for (const Access& from : a.statement->accesses)
        for (const Access& to : b.statement->accesses) derive(a, b, from, to);
    }
  }
}

bool is_reorderable(const Kernel& kernel, const Dependence& dependence) {
  const Access& from = dependence.from;
  // A GPU has no atomic update of fewer bytes.
  if (from.fold && from.array->element->type->bytes < int_type()->bytes &&
      (kernel.is_on_device || has_grid(kernel)))
    return false;
  return from.fold && from.fold == dependence.to.fold && from.array == dependence.to.array &&
         (kernel.may_reassociate || (from.may_reassociate && dependence.to.may_reassociate) ||
          is_integer(from.array->element->type));
}

}  // namespace floe
