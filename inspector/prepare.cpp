#include "inspector/prepare.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/plan_memory.h"
#include "inspector/entries.h"
#include "inspector/loads.h"
#include "inspector/reaches.h"
#include "inspector/step.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/spans.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// Checks that the lvalue's address rises from each entry to the next.
void check_rising(Kernel& kernel, const Placement& place, Entries entries, const Access& store) {
  StepBuilder step(kernel, *place.statement,
                   "Check that no two entries share an element of " + store.array->name + ".");
  const Variable last = make_variable("last", span_type());
  const Expr lvalue = spelt_out(*place.statement, store.lvalue);
  const Expr own = span_between(lvalue, lvalue);
  const Expr is_earlier = starts_before_end(own, reference(last));
  entries.is_descending.assign(entries.counters.size(), false);
  const Stmt check = block({if_then(is_earlier, fail(step.memory(), "the rows of " + store.array->name +
                                                                        " overlap or are out of order")),
                            set(last, own)});
  step.then({declare(last, empty_span()), for_all_entries(kernel, entries, check)});
}

/// Whether the store steps along a ragged loop, to an address that only the entry decides.
bool stores_by_entry(const Kernel& kernel, const Placement& place, const Access& store) {
  const Statement& statement = *place.statement;
  SureLoads sure;
  sure.add_beside(place);
  return store.writes && !statement.bounds.empty() && follows(store, statement.bounds.back().counter) &&
         store.array->row_rank == 0 && has_early_address(kernel, statement, store) &&
         sure.cover(statement, store.lvalue) && store.array->rank() == 1 &&
         entry_counters(statement, evaluate(spelt_out(statement, store.lvalue))) ==
             entry_counters(statement) &&
         entry_counters(statement).size() > 1;
}

/// Tells all accesses with this lvalue, under these bounds, which entries may share an element.
void separate_entries(Kernel& kernel, const Entries& entries, const Expr& lvalue, const isl::map& may_meet) {
  const auto shared = std::make_shared<const isl::map>(may_meet);
  for_each_statement(kernel.body, [&](Statement& statement) {
    if (statement.bounds.empty() || statement.bounds.back().counter != entries.bounds.back().counter) return;
    const isl::map entry = selection_of(statement, positions_of(statement, entries.counters));
    if (!statement.domain.apply(entry).is_subset(entries.points)) return;
    for (Access& access : statement.accesses)
      if (access.lvalue && equal(spelt_out(statement, access.lvalue), lvalue))
        access.separations.push_back({shared, entry});
  });
}

enum class Among : std::uint8_t { OneRow, AllRows };

/// The entries of one row have an element each by the subscript's form. For all rows it takes a check.
void separate_stores(Kernel& kernel, Among among) {
  std::vector<Array> stored;
  for (const Placement& place : placements(kernel.body)) {
    const Statement& statement = *place.statement;
    for (const Access& store : statement.accesses) {
      if (!stores_by_entry(kernel, place, store)) continue;
      const Entries entries = Entries::of(kernel, place, entry_counters(statement));
      const int rank = rank_of(entries.points);
      const isl::map row = tuple_map(rank, coordinates(rank, 0, rank - 1));
      isl::map may_meet = all_tuples(rank).identity();
      if (among == Among::OneRow) may_meet = may_meet.unite(row.apply_range(row.reverse()).complement());
      const auto is_known = [&](const Separation& known) {
        return domain_rank(*known.may_meet) == rank && known.may_meet->is_subset(may_meet);
      };
      if (std::ranges::any_of(store.separations, is_known)) continue;
      if (among == Among::AllRows) check_rising(kernel, place, entries, store);
      stored.push_back(store.array);
      separate_entries(kernel, entries, spelt_out(statement, store.lvalue), may_meet);
    }
  }
  if (!stored.empty()) derive_dependences(kernel, stored);
}

void add_common_steps(Kernel& kernel) {
  if (auto measured = with_reaches_measured(kernel)) kernel = std::move(*measured);
  std::ignore = own_inspector(kernel);
  separate_stores(kernel, Among::AllRows);
  std::vector<Array> changed = kernel.arrays;
  std::erase_if(changed, [&](const Array& array) { return array->kind != ArrayKind::Memory; });
  derive_dependences(kernel, changed);
}

}  // namespace

void prepare_inspection(Kernel& kernel) {
  if (!kernel.inspector) add_common_steps(kernel);
  if (!kernel.inspector->is_worth_keeping) own_inspector(kernel)->is_worth_keeping = true;
}

Kernel prepared_for_vectors(Kernel kernel) {
  if (!kernel.inspector) separate_stores(kernel, Among::OneRow);
  return kernel;
}

Kernel prepared_for_threads(Kernel kernel, const Selection& loop) {
  const auto has_entries = [&](int piece) {
    return std::ranges::any_of(placements_in(kernel, piece),
                               [](const Placement& place) { return !place.statement->bounds.empty(); });
  };
  if (kernel.inspector || std::ranges::none_of(loop, has_entries)) return kernel;
  Kernel prepared = kernel;
  add_common_steps(prepared);
  const auto is_idle = [](const InspectorStep& step) { return step.parts.empty(); };
  return std::ranges::all_of(prepared.inspector->steps, is_idle) ? std::move(kernel) : std::move(prepared);
}

}  // namespace floe
