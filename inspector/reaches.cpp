// A note widens a span to hold one element. An address that is linear in an integer has its extremes where
// that does, so most notes need not run for each entry.
#include "inspector/reaches.h"

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "inspector/entries.h"
#include "inspector/loads.h"
#include "inspector/step.h"
#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"
#include "polyhedral/spans.h"

namespace floe {
namespace {

/// Entries. It keeps the threads' shares even, and is far above what a vector loop needs.
constexpr std::int64_t kLongestRun = 16384;

using Reaches = std::map<int, std::pair<Array, Variable>>;  // By the array's identity.

bool is_linear_in(const Expr& expr, const Variable& variable) {
  return !contains(expr, [&](const Expr& part) {
    return part->kind == ExprKind::Index && !index_coefficient(part->operands[1], variable);
  });
}

Stmt at_both(const Stmt& note, const Variable& variable, const Expr& least, const Expr& greatest) {
  return block({substitute_index(note, variable, least), substitute_index(note, variable, greatest)});
}

/// The note for the least and the greatest `col[j]` alone, which vectors find. Null unless it is linear in
/// one such load.
Stmt at_extreme_indices(const Stmt& note, const Variable& counter, const Expr& first, const Expr& end) {
  Expr load;
  floe::visit(note->value, [&](const Expr& part) {
    if (part->kind == ExprKind::Index && is_integer(part->type) && mentions(part, counter) &&
        is_linear_in(part, counter))
      load = part;
  });
  if (!load || !(load->type->is_signed || load->type->bytes < index_type()->bytes)) return nullptr;
  const Variable index = make_variable("index", index_type());
  const Expr general = rewrite(note->value, [&](const Expr& part) {
    if (equal(part, load)) return reference(index);
    return part->kind == ExprKind::Cast ? cast(part->type, part->operands[0]) : part;
  });
  if (mentions(general, counter) || !is_linear_in(general, index)) return nullptr;
  const Expr least = reference(make_variable("least", with_const(load->type, false)));
  const Expr greatest = reference(make_variable("greatest", least->type));
  const Expr start = substitute_index(load, counter, first);
  const Variable next = make_variable(counter->name, index_type());
  const Expr own = substitute_index(load, counter, reference(next));
  return block({declare(least->variable, start), declare(greatest->variable, start),
                range(next, first, end, 1,
                      block({set(least, conditional(binary("<", own, least), own, least)),
                             set(greatest, conditional(binary(">", own, greatest), own, greatest))})),
                at_both(evaluate(general), index, least, greatest)});
}

/// The notes, for the counter's values from `first` to before `end`.
Stmt over_range(const Stmt& notes, const Variable& counter, const Expr& first, const Expr& end) {
  std::vector<Stmt> code;
  std::vector<Stmt> for_each;
  for (const Stmt& note : notes->children) {
    const bool is_plain = note->kind == StmtKind::Expression;
    if (is_plain && is_linear_in(note->value, counter))
      code.push_back(at_both(note, counter, first, index_add(end, -1)));
    else if (!code.emplace_back(is_plain ? at_extreme_indices(note, counter, first, end) : nullptr))
      for_each.push_back(note);
  }
  const Variable next = make_variable(counter->name, index_type());
  if (!for_each.empty())
    code.push_back(range(next, first, end, 1, substitute_index(block(for_each), counter, reference(next))));
  return if_then(index_binary("<", first, end), block(code));
}

/// Whether only two bounds limit the last counter, and none the others.
bool are_plain_rows(const Entries& entries) {
  const int last = static_cast<int>(entries.counters.size()) - 1;
  const auto is_of_last = [&](const Bound& bound) { return bound.counter == entries.counters[last]; };
  return entries.bounds.size() == 2 && std::ranges::all_of(entries.bounds, is_of_last) &&
         extended(first_coordinates(entries.points, last), 1).is_subset(entries.points);
}

/// Where the notes do not name the row, rows that follow each other without a gap are taken as one run.
Stmt over_rows(const Kernel& kernel, const Entries& entries, const Stmt& notes, Threading threading) {
  const int rank = rank_of(entries.points) - 1;
  const Variable& counter = entries.counters.back();
  const Groups rows(kernel, entries, coordinates(rank + 1, 0, rank),
                    {std::from_range, entries.counters | std::views::transform(&VariableNode::name)});
  const Expr& first = entries.bounds[0].value;
  const Expr& end = entries.bounds[1].value;
  const auto is_named = [&](const Variable& row) { return mentions(notes, row); };
  Stmt row = over_range(notes, counter, first, end);
  if (std::ranges::none_of(entries.counters | std::views::take(rank), is_named)) {
    const Expr from = reference(make_variable("run_first", index_type()));
    const Expr to = reference(make_variable("run_end", index_type()));
    const Expr is_over = binary("||", index_binary("!=", first, to),
                                index_binary(">", index_subtract(to, from), integer(kLongestRun)));
    row = block({if_then(is_over, block({over_range(notes, counter, from, to), set(from, first)})),
                 set(to, index_max(first, end))});
    threading.start =
        block({threading.start, declare(from->variable, integer(0)), declare(to->variable, integer(0))});
    threading.finish = block({over_range(notes, counter, from, to), threading.finish});
  }
  for (int k = 0; k < rank; ++k)
    row = substitute_index(row, entries.counters[k], reference(rows.values()[k]));
  return rows.for_each(row, threading);
}

/// A pass over one statement's instances that widens the reaches. Null if it cannot be made.
Stmt measuring_pass(const Kernel& kernel, const Placement& place, const Reaches& reaches) {
  std::map<int, Variable> own;
  const auto is_measured = [&](const Access& access) {
    return access.lvalue && !access.is_affine && reaches.contains(access.array->id);
  };
  const Stmt notes =
      for_each_touch(kernel, place, is_measured, [&](const Access& access, const Expr& lvalue) {
        Variable& span = own[access.array->id];
        if (!span) span = make_variable(identifier_from(access.array->name) + "_seen", span_type());
        return extend_span(span, span_between(lvalue, lvalue));
      });
  if (!notes || own.empty()) return notes;
  std::vector<Stmt> start;
  std::vector<Stmt> finish;
  for (const auto& [id, span] : own) {
    start.push_back(declare(span, empty_span()));
    finish.push_back(extend_span(reaches.at(id).second, reference(span)));
  }
  const Entries entries = Entries::of(kernel, place, entry_counters(*place.statement, notes));
  const Threading threading{true, block(start), block(finish), true};
  return section(Role::Whole, are_plain_rows(entries) ? over_rows(kernel, entries, notes, threading)
                                                      : for_all_entries(kernel, entries, notes, threading));
}

}  // namespace

ExtentPass source_extent_pass(const Kernel& kernel) {
  const Kernel source = source_kernel(kernel);
  const std::vector<Placement> all = placements(source.body);
  ExtentPass pass;
  if (std::ranges::all_of(all, [](const Placement& place) { return place.statement->bounds.empty(); }))
    return pass;
  Reaches reaches;
  for (const Array& array : kernel.arrays)
    if (array->kind == ArrayKind::Memory && array->row_rank == 0 && has_irregular_extent(kernel, array))
      reaches[array->id] = {array, array->span};
  std::vector<Stmt> code;
  for (const Placement& place : all)
    if (!code.emplace_back(measuring_pass(source, place, reaches))) return pass;
  for (const auto& [id, reach] : reaches) pass.arrays.push_back(reach.first);
  pass.code = block(code);
  return pass;
}

std::optional<Kernel> with_reaches_measured(Kernel kernel) {
  std::erase_if(kernel.aliases,
                [](const Alias& alias) { return alias.first->storage != alias.second->storage; });
  StepBuilder step(kernel, Statement{.domain = all_tuples(0)}, "Find which elements the loops reach.");
  Reaches reaches;
  for (const auto& [a, b] : pairs_to_test(kernel)) {
    for (const Array& array : {a, b}) {
      if (!has_irregular_extent(kernel, array) || reaches.contains(array->id)) continue;
      if (array->row_rank > 0) return std::nullopt;
      reaches[array->id] = {array, step.count(identifier_from(array->name) + "_reach", span_type())};
    }
  }
  std::vector<Stmt> code;
  for (const auto& [id, reach] : reaches) code.push_back(set(reach.second, empty_span()));
  for (const Placement& place : placements(kernel.body))
    if (!code.emplace_back(measuring_pass(kernel, place, reaches))) return std::nullopt;
  for (const auto& [id, reach] : reaches) {
    code.push_back(set(reach.second, span_moved(reference(reach.second), base_address(reach.first), false)));
    step.inspector().reaches[id] = reach.second;
  }
  if (!reaches.empty()) step.then(code);
  kernel.extent_probe = std::make_shared<const Nodes>();
  return kernel;
}

}  // namespace floe
