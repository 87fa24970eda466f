#include "polyhedral/extract/ragged_loop.h"

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// A loop's test, as `counter < limit` or `counter <= limit`, or their mirror images if it descends.
struct Test {
  Expr limit;
  Type compared;  ///< The type in which C compares.
  bool is_inclusive = false;
};

std::optional<Test> test_of(const Expr& condition, const Increment& increment) {
  if (!is_binary(condition, {"<", "<=", ">", ">=", "!="})) return std::nullopt;
  const bool is_left = unconverted(condition->operands[0])->variable == increment.variable;
  const Expr& counter = condition->operands[is_left ? 0 : 1];
  const Expr& limit = condition->operands[is_left ? 1 : 0];
  const bool is_unequal = condition->text == "!=";
  const bool stops_above = condition->text.starts_with('<') == is_left;
  if (unconverted(counter)->variable != increment.variable || mentions(limit, increment.variable) ||
      !is_integer(limit->type) || (!is_unequal && stops_above != (increment.step > 0)))
    return std::nullopt;
  return Test{limit, counter->type, !is_unequal && condition->text.size() == 2};
}

/// Whether the counter reaches the limit without wrapping around, in any run that stays inside its arrays.
bool counts_plainly(const Increment& increment, const Test& test) {
  const Type& type = increment.variable->type;
  if (std::abs(increment.step) != 1 || !is_integer(type) || type->bytes < int_type()->bytes) return false;
  if (increment.step < 0) return type->is_signed && test.compared->is_signed;
  return type->is_signed || type->bytes == 8 || test.compared->bytes == type->bytes;
}

/// The value as a `long`, with every conversion that C makes on the way to it.
Expr index_of(const Expr& value) {
  const auto spelt = [](const Expr& part) {
    if (part->kind == ExprKind::Index)
      return with_operands(part, {part->operands[0], subscript_index(part->operands[1], false)});
    const bool may_change_it = part->kind == ExprKind::Convert && !index_within(part) &&
                               is_integer(part->type) && part->type->bytes < index_type()->bytes &&
                               !holds_all_of(part->type, part->operands[0]->type);
    return may_change_it ? cast_to(part->type, part) : part;
  };
  return subscript_index(rewrite(value, spelt), false);
}

}  // namespace

std::optional<RaggedLoop> as_ragged_loop(const Stmt& loop, const Expr& first, const Scope& scope,
                                         const Values& values, AffineReader& reader, Stores& stores) {
  const auto increment = loop->kind == StmtKind::For && first ? counter_of(loop) : std::nullopt;
  const auto test = increment ? test_of(loop->condition, *increment) : std::nullopt;
  if (!increment || !test || !counts_plainly(*increment, *test)) return std::nullopt;
  const Stmt body = body_with_steps(loop, increment->variable);
  const Expr limit = values.resolved(test->limit);
  if (!body || !stores.is_stable(limit)) return std::nullopt;

  const int rank = scope.rank() + 1;
  const bool is_descending = increment->step < 0;
  const Variable& source = increment->variable;
  RaggedLoop ragged{source, is_descending, {scope.counters, extended(scope.where, 1), false}};
  ragged.inside.counters.push_back(make_variable(source->name, index_type()));
  ragged.source_bounds = {first, limit};
  ragged.body = body;
  const auto limit_by = [&](Bound::Kind kind, const std::optional<isl::pw_aff>& affine, const Expr& value,
                            int offset) {
    if (!affine)
      return ragged.bounds.push_back({ragged.inside.counters.back(), kind, index_add(value, offset)});
    const isl::pw_aff end = extended(*affine, 1).add_constant(offset);
    const isl::pw_aff counter = coordinate(rank, rank - 1);
    ragged.inside =
        ragged.inside.within(kind == Bound::Kind::First ? counter.ge_set(end) : counter.lt_set(end));
  };

  const auto affine_start = reader.value(first, scope);
  const Expr start = index_of(first);
  Expr end = index_of(limit);
  // Compared as unsigned, a start that is negative as a `long` lies beyond the limit.
  const bool may_be_beyond = !test->compared->is_signed &&
                             (source->type->is_signed || source->type->bytes == 8) &&
                             index_constant(start).value_or(-1) < 0;
  if (may_be_beyond)
    end =
        conditional(index_binary("<", start, integer(0)), index_add(start, test->is_inclusive ? -1 : 0), end);
  const auto affine_end = may_be_beyond ? std::nullopt : reader.value(limit, scope);
  if (affine_start && affine_end) return std::nullopt;
  const int past = test->is_inclusive ? 1 : 0;
  if (is_descending) {
    limit_by(Bound::Kind::First, affine_end, end, 1 - past);
    limit_by(Bound::Kind::End, affine_start, start, 1);
  } else {
    limit_by(Bound::Kind::First, affine_start, start, 0);
    limit_by(Bound::Kind::End, affine_end, end, past);
  }
  const Expr stop =
      binary(is_descending ? "-" : "+", cast_to(source->type, limit), cast(source->type, integer(past)));
  const Expr test_at_start = substitute(values.resolved(loop->condition), {{source, first}});
  ragged.last = conditional(test_at_start, past ? stop : cast_to(source->type, limit), first);
  return ragged;
}

}  // namespace floe
