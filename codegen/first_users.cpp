#include "codegen/first_users.h"

#include <algorithm>

#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// The depths of the loops whose values decide the thread.
std::vector<int> thread_levels(const LoopPath& loops) {
  std::vector<int> levels;
  int collapsed = 0;
  for (int depth = 0; depth < std::ssize(loops); ++depth, --collapsed) {
    const LoopMarks& marks = loops[depth]->marks;
    if (marks.parallel) collapsed = marks.collapse;
    if (collapsed > 0 || marks.is_dealt) levels.push_back(depth);
  }
  return levels;
}

/// A pinned loop around the threads, such as a test for convergence, is taken to make a trip.
bool surely_runs(const Placement& place) {
  const int depth = thread_depth(place.loops);
  return depth > 0 && !place.statement->is_header &&
         std::ranges::all_of(place.statement->guards,
                             [&](const Guard& guard) { return !guard.is_test && guard.depth < depth; });
}

/// How far the access lies from `origin` in each subscript; 0 where that varies.
std::vector<std::int64_t> offsets_from(const Access& origin, const Access& access) {
  const isl::set pairs = side_by_side(origin.cells, access.cells).range();
  const int rank = access.array->rank();
  const isl::set distances = as_relation(pairs, rank).deltas();
  std::vector<std::int64_t> offsets;
  for (int k = 0; k < rank; ++k) {
    const isl::val most = distances.dim_max_val(k);
    offsets.push_back(most.is_int() ? most.num_si() : 0);
  }
  return offsets;
}

/// The median of their offsets, which is the centre of a symmetric stencil.
const Access& most_central(const std::vector<const Access*>& accesses) {
  std::vector<std::pair<std::vector<std::int64_t>, std::size_t>> order;
  for (const Access* access : accesses)
    order.emplace_back(offsets_from(*accesses.front(), *access), order.size());
  std::ranges::sort(order);
  return *accesses[order[order.size() / 2].second];
}

/// Keeps loops over a stencil's offsets at their middle. Such a counter has constant bounds, and moves the
/// cell as another does. The shortest go first, since a grid may have a constant size too.
isl::map at_central_offsets(isl::map cells) {
  const int rank = domain_rank(cells);
  const isl::set instances = cells.domain();
  std::vector<std::tuple<long, int, long>> loops;
  for (int k = 0; k < rank; ++k) {
    const isl::val least = instances.dim_min_val(k);
    const isl::val most = instances.dim_max_val(k);
    if (least.is_int() && most.is_int() && most.gt(least))
      loops.emplace_back(most.sub(least).num_si(), k, most.add(least).div(2).floor().num_si());
  }
  std::ranges::sort(loops);
  for (const auto& [length, k, middle] : loops) {
    std::vector<isl::pw_aff> others = coordinates(rank, 0, rank);
    others.erase(others.begin() + k);
    const isl::pw_aff counter = coordinate(rank, k);
    if (!cells.reverse().apply_range(tuple_map(rank, {counter})).is_single_valued() &&
        side_by_side(cells, tuple_map(rank, others)).is_injective())
      cells = cells.intersect_domain(counter.eq_set(constant_function(rank, middle)));
  }
  return cells;
}

isl::map first_instances(const Statement& statement, const Access& access) {
  const isl::map cells = access.cells.intersect_domain(statement.domain);
  return cells.is_injective() ? cells : at_central_offsets(cells).reverse().lexmin().reverse().coalesce();
}

bool is_divided(const Placement& place, const isl::set& instances) {
  std::vector<isl::pw_aff> values;
  for (const int depth : thread_levels(place.loops)) values.push_back(place.statement->transform[depth]);
  return !instances.apply(tuple_map(rank_of(instances), values)).is_singleton();
}

std::vector<FirstUse> uses_of(const Kernel& kernel, const Array& array, bool are_writes) {
  std::vector<FirstUse> uses;
  isl::set claimed = isl::set::empty(tuple_space(array->rank()));
  for (const Placement& place : placements(kernel.body)) {
    if (!surely_runs(place)) continue;
    std::vector<const Access*> accesses;
    for (const Access& access : place.statement->accesses)
      if (access.array == array && (are_writes ? access.writes : access.reads) &&
          touches_existing_cells(kernel, *place.statement, access))
        accesses.push_back(&access);
    if (accesses.empty()) continue;
    const isl::map cells = first_instances(*place.statement, most_central(accesses));
    const isl::map possible = cells.intersect_params(kernel.context);
    if (possible.range().is_subset(claimed)) continue;
    if (is_divided(place, possible.domain())) {
      claimed = claimed.unite(possible.range()).coalesce();
      uses.push_back({place.statement, array, cells});
    } else if (are_writes) {
      uses.push_back({nullptr, array, cells});
    }
  }
  return uses;
}

}  // namespace

int thread_depth(const LoopPath& loops) {
  const std::vector<int> levels = thread_levels(loops);
  return levels.empty() ? 0 : levels.back() + 1;
}

std::vector<FirstUse> first_uses(const Kernel& kernel) {
  std::vector<FirstUse> all;
  for (const Array& array : kernel.arrays) {
    if (array->rank() == 0 || (array->kind != ArrayKind::Memory && array->kind != ArrayKind::Variable))
      continue;
    std::vector<FirstUse> uses = uses_of(kernel, array, true);
    if (uses.empty()) uses = uses_of(kernel, array, false);
    all.append_range(uses);
  }
  return all;
}

isl::set touchable_cells(const Kernel& kernel, const Array& array) {
  isl::set cells = existing_cells(kernel, array).coalesce();
  if (!cells.is_empty()) return cells;
  for (const Placement& place : placements(kernel.body))
    for (const Access& access : place.statement->accesses)
      if (access.array == array && surely_runs(place) &&
          touches_existing_cells(kernel, *place.statement, access))
        cells = cells.unite(place.statement->domain.apply(access.cells)).coalesce();
  return cells;
}

}  // namespace floe
