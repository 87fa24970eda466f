#include "inspector/accumulate.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "inspector/loads.h"
#include "inspector/prepare.h"
#include "inspector/recount.h"
#include "inspector/step.h"
#include "polyhedral/dependences.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

class Accumulator {
 public:
  Accumulator(Kernel& kernel, int loop, bool merges)
      : kernel_(kernel), loop_(loop), depth_(depth_of(kernel, loop)), merges_(merges) {}

  void run() {
    while (hold_next()) derive_dependences(kernel_, kernel_.arrays);
  }

 private:
  bool hold_next() {
    for (const Placement& place : placements_in(kernel_, loop_)) {
      for (std::size_t k = 0; k < place.statement->accesses.size(); ++k) {
        if (!is_held(place, place.statement->accesses[k])) continue;
        hold(place, k);
        return true;
      }
    }
    return false;
  }

  /// The counters that keep their values throughout the loop.
  [[nodiscard]] Positions fixed_counters(const Statement& statement) const {
    Positions fixed;
    for (int k = 0; k < std::ssize(statement.counters); ++k)
      if (loop_values(statement, depth_)
              .reverse()
              .apply_range(selection_of(statement, {k}))
              .is_single_valued())
        fixed.push_back(k);
    return fixed;
  }

  [[nodiscard]] bool is_held(const Placement& place, const Access& access) const {
    const Statement& statement = *place.statement;
    const bool is_chosen_copy = access.lvalue && chosen_copy(access.lvalue, access.array, 0);
    if (!access.writes || !access.reads ||
        !(is_chosen_copy || has_early_address(kernel_, statement, access)) ||
        !is_arithmetic(access.lvalue->type) || access.lvalue->type->is_volatile ||
        has_alias(kernel_, access.array) ||
        (merges_ && !(access.fold &&
                      is_reorderable(kernel_, {0, 0, access, access, DependenceKind::Flow, access.cells}))))
      return false;
    const Positions fixed = fixed_counters(statement);
    for (int k = 0; k < std::ssize(statement.counters); ++k)
      if (mentions(spelt_out(statement, access.lvalue), statement.counters[k]) &&
          !std::ranges::contains(fixed, k))
        return false;
    SureLoads sure;
    sure.add(statement);
    const auto is_inner_pinned = [&](const Loop* loop) { return loop->is_pinned; };
    return sure.cover(statement, node_of(statement, access)) && is_alone(place, access) &&
           std::none_of(place.loops.begin() + depth_, place.loops.end(), is_inner_pinned) &&
           has_one_range(statement, fixed);
  }

  [[nodiscard]] bool is_alone(const Placement& place, const Access& access) const {
    for (const Placement& other : placements_in(kernel_, loop_)) {
      for (const Access& rival : other.statement->accesses) {
        const auto pairs = &rival == &access ? std::nullopt : conflicts(kernel_, access, rival);
        if (pairs &&
            !in_same_iteration(
                 place, other,
                 pairs->intersect_domain(place.statement->domain).intersect_range(other.statement->domain),
                 depth_)
                 .is_empty())
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] static std::vector<Bound> inner_bounds(const Statement& statement, const Positions& fixed) {
    std::vector<Bound> inner = statement.bounds;
    std::erase_if(inner, [&](const Bound& bound) {
      return std::ranges::contains(fixed, positions_of(statement, {bound.counter})[0]);
    });
    return inner;
  }

  /// Whether data limit just one of the loop's counters, by a first value and an end and nothing else.
  [[nodiscard]] static bool has_one_range(const Statement& statement, const Positions& fixed) {
    const std::vector<Bound> inner = inner_bounds(statement, fixed);
    return std::ranges::all_of(inner, [&](const Bound& bound) {
      return bound.kind != Bound::Kind::Value && bound.counter == inner[0].counter;
    });
  }

  /// A test of the outer counters for whether the statement runs at all in the loop.
  [[nodiscard]] Expr has_iterations(const Statement& statement, const Positions& fixed) const {
    const int rank = rank_of(statement.domain);
    isl::set running = statement.domain;
    IslNames names = names_of(kernel_.parameters);
    for (const Bound& bound : inner_bounds(statement, fixed)) {
      const bool is_first = bound.kind == Bound::Kind::First;
      const isl::pw_aff counter = coordinate(rank, positions_of(statement, {bound.counter})[0]);
      const isl::pw_aff value = parameter_function(rank, is_first ? "#first" : "#end");
      running = running.intersect(is_first ? counter.ge_set(value) : counter.lt_set(value));
      names[is_first ? "#first" : "#end"] = bound.value;
    }
    std::vector<Variable> counters;
    for (const int k : fixed) counters.push_back(statement.counters[k]);
    const isl::map outer = selection_of(statement, fixed);
    return test_expr(running.apply(outer), statement.domain.apply(outer), names, counters);
  }

  /// The element of an empty row need not exist. It does if a later row has entries and the elements lie in
  /// order from the array's start, so it is enough to stop after the last such row.
  bool stop_after_last_row(const Placement& place, const Access& access) {
    const Statement& statement = *place.statement;
    const Positions counters = entry_counters(statement);
    if (counters.size() != 2 || !access.is_affine || access.array->row_rank > 0 ||
        access.array->rank() == 0 || statement.bounds[0].counter != statement.counters[counters[1]] ||
        placements_in(kernel_, loop_).size() > 1)
      return false;
    const int rank = rank_of(statement.domain);
    const isl::pw_aff row = coordinate(rank, counters[0]);
    const isl::pw_aff first =
        without_outputs(access.cells, 1, access.array->rank() - 1).as_pw_multi_aff().at(0);
    const auto shift = as_constant(first.sub(row).intersect_domain(statement.domain));
    if (!shift ||
        !statement.domain.is_subset(row.ge_set(constant_function(rank, std::max<std::int64_t>(0, -*shift)))))
      return false;
    StepBuilder step(kernel_, statement, "Find the last row that has entries.");
    const Variable end = step.parameter(statement.counters[counters[0]]->name + "_stop");
    const Variable last = make_variable("last", index_type());
    Entries entries = Entries::of(kernel_, place, counters);
    entries.is_descending.assign(2, false);
    step.then({declare(last, integer(-1)),
               for_all_entries(kernel_, entries, set(last, reference(entries.counters[0]))),
               set(end, step.checked(index_add(reference(last), 1)))});
    for_each_statement(find_loop(kernel_, loop_).body, [&](Statement& own) {
      own.domain = own.domain.intersect(row.lt_set(parameter_function(rank, end->name)));
    });
    return true;
  }

  /// A statement outside the loop, with the accesses of the one inside.
  Statement outside(const Statement& inner, const Positions& fixed, const std::string& name) {
    const isl::map origin = selection_of(inner, fixed).intersect_domain(inner.domain).reverse();
    Statement statement{.id = kernel_.new_id(),
                        .names = {unused_name(kernel_, name)},
                        .domain = origin.domain().coalesce(),
                        .accesses = inner.accesses,
                        .is_source = false,
                        .location = inner.location};
    for (const int k : fixed) statement.counters.push_back(inner.counters[k]);
    const Entries outer{statement.counters, statement.domain, {}, {}};
    for (int depth = 0; depth < depth_; ++depth)
      statement.transform.push_back(outer.function(inner, inner.transform[depth]));
    for (const Bound& bound : inner.bounds)
      if (std::ranges::contains(statement.counters, bound.counter)) statement.bounds.push_back(bound);
    for (const Loop* loop : path_to(kernel_, loop_))
      if (loop->id != loop_ && loop->depends_on_data())
        statement.guards.push_back({loop->lineage.front(), depth_of(kernel_, loop->id) + 1});
    for (Access& access : statement.accesses) {
      access.cells = origin.apply_range(access.cells).coalesce();
      access.offsets.reset();
      for (Separation& known : access.separations) known.position = origin.apply_range(known.position);
    }
    return statement;
  }

  void hold(const Placement& place, std::size_t number) {
    Statement* found = nullptr;
    for_each_statement(kernel_.body, [&](Statement& own) { found = &own == place.statement ? &own : found; });
    Statement& inner = *found;
    const Access target = inner.accesses[number];
    const Positions fixed = fixed_counters(inner);
    const bool exists = target.array->kind == ArrayKind::Temporary || inner_bounds(inner, fixed).empty() ||
                        (target.is_affine &&
                         inner.domain.apply(target.cells).is_subset(existing_cells(kernel_, target.array))) ||
                        stop_after_last_row(place, target);
    const std::string name = unused_name(kernel_, identifier_from(target.array->name) + "_sum");
    const Array sum = make_temporary(kernel_, name, target.lvalue->type, static_cast<int>(fixed.size()));
    Nodes nodes{transfer(inner, number, sum, true, exists), Statement{.domain = all_tuples(0)},
                transfer(inner, number, sum, false, exists)};
    inner.accesses[number] = held(target, sum, selection_of(inner, fixed).intersect_domain(inner.domain));
    prune_accesses(inner);
    nodes[1] = find_loop(kernel_, loop_);
    replace_loop(kernel_, loop_, std::move(nodes));
  }

  static Access held(Access access, const Array& sum, const isl::map& cells) {
    access.array = sum;
    access.lvalue = sum->element;
    access.cells = cells;
    access.is_affine = true;
    access.offsets.reset();
    access.separations.clear();
    return access;
  }

  Statement transfer(const Statement& inner, std::size_t number, const Array& sum, bool is_before,
                     bool exists) {
    const Positions fixed = fixed_counters(inner);
    Statement statement = outside(inner, fixed, sum->name + (is_before ? "_in" : "_out"));
    const Fold fold = inner.accesses[number].fold.value_or(Fold::Sum);
    statement.accesses.push_back(held(inner.accesses[number], sum, statement.domain.identity()));
    Access& element = statement.accesses[number];
    Access& variable = statement.accesses.back();
    element.reads = is_before || merges_;
    element.writes = variable.reads = !is_before;
    variable.writes = variable.surely_writes = is_before;
    element.surely_writes = false;
    variable.fold.reset();
    if (!merges_) element.fold.reset();
    const Expr cell = node_of(statement, element);
    const Expr value = node_of(statement, variable);
    const Expr test = exists ? nullptr : has_iterations(inner, fixed);
    const Expr start = merges_ ? identity_of(fold, value->type)
                       : test  ? conditional(test, cell, convert(cell->type, integer(0)))
                               : cell;
    const Stmt store = evaluate(merges_ ? fold_into({fold, cell, value}) : assign("=", cell, value));
    statement.body = is_before ? set(value, start) : test ? if_then(test, store) : store;
    element.is_certain = !test;
    // What the loop's statement does through calls, this one does not.
    for (Access& access : statement.accesses)
      if (!access.lvalue && access.array->kind != ArrayKind::Exit) access.reads = access.writes = false;
    prune_accesses(statement);
    return statement;
  }

  Kernel& kernel_;
  int loop_;
  int depth_;
  bool merges_;
};

}  // namespace

Transformed accumulate(Kernel kernel, const Selection& loop, bool merges) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  for (const int piece : loop) Accumulator(kernel, piece, merges).run();
  return {std::move(kernel)};
}

}  // namespace floe
