#include "polyhedral/extract/counted_loop.h"

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// The `i--` of `for (i = n; i-- > 0;)` or `while (n--)`.
Expr decrement_in_test(const Stmt& loop) {
  if (loop->value || !loop->condition) return nullptr;
  const Expr& test = loop->condition;
  const Expr left = unconverted(
      test->kind == ExprKind::Binary && (test->text == ">" || test->text == "!=") ? test->operands[0] : test);
  return left->kind == ExprKind::Postfix && left->text == "--" && as_increment(left) ? left : nullptr;
}

/// The points whose last coordinate is `step` further on.
isl::set advanced(const isl::set& points, std::int64_t step) {
  const int rank = rank_of(points);
  std::vector<isl::pw_aff> next = coordinates(rank, 0, rank);
  next.back() = next.back().add_constant(step);
  return points.apply(tuple_map(rank, next));
}

/// The candidates before the first at which the test fails. Where `!=` is never reached, all of them.
isl::set until_failure(const isl::set& candidates, const isl::set& holds, std::int64_t step) {
  const isl::set passing = candidates.intersect(holds).coalesce();
  if (advanced(passing, -step).intersect(candidates).is_subset(passing)) return passing;
  const int rank = rank_of(candidates);
  const auto later = step > 0 ? isl_map_order_le : isl_map_order_ge;
  const isl::map same_outer =
      side_by_side(tuple_map(rank, coordinates(rank, 0, rank - 1)), all_pairs(rank, 1));
  const isl::map onwards = isl::manage(later(same_outer.copy(), isl_dim_in, rank - 1, isl_dim_out, rank - 1));
  return candidates.subtract(candidates.subtract(holds).apply(onwards)).coalesce();
}

}  // namespace

Stmt body_with_steps(const Stmt& loop, const Variable& counter) {
  std::vector<Stmt> body{without_continue(loop->children[0])};
  if (!body[0] || jumps_out(body[0], StmtKind::Break)) return nullptr;
  bool is_stepped = false;
  for (const Expr& part : comma_parts(loop->value)) {
    const auto increment = as_increment(part);
    if (!is_stepped && increment && increment->variable == counter)
      is_stepped = true;
    else if (is_stepped && mentions(part, counter))
      return nullptr;
    else
      body.push_back(evaluate(part));
  }
  return variables_set_in(block(body)).contains(counter) ? nullptr : block(body);
}

std::optional<Increment> counter_of(const Stmt& loop) {
  if (const Expr decrement = decrement_in_test(loop)) return as_increment(decrement);
  for (const Expr& part : comma_parts(loop->value))
    if (auto increment = as_increment(part); increment && mentions(loop->condition, increment->variable))
      return increment;
  return std::nullopt;
}

std::optional<CountedLoop> as_counted_loop(const Stmt& loop, const Expr& first, const Scope& scope,
                                           Values values, AffineReader& reader) {
  const auto increment = loop->kind == StmtKind::For ? counter_of(loop) : std::nullopt;
  const Stmt body = increment && first ? body_with_steps(loop, increment->variable) : nullptr;
  const auto start = body ? reader.value(first, scope) : std::nullopt;
  if (!increment || !start) return std::nullopt;
  const auto& [source, step] = *increment;
  const Expr decrement = decrement_in_test(loop);

  const int rank = scope.rank() + 1;
  const isl::pw_aff value = coordinate(rank, rank - 1);
  const isl::pw_aff zero = constant_function(rank, 0);
  const isl::pw_aff travelled =
      value.sub(extended(*start, 1).add_constant(decrement ? -1 : 0)).scale(step > 0 ? 1 : -1);
  Scope inside{scope.counters, extended(scope.where, 1).intersect(travelled.ge_set(zero)), scope.is_certain};
  inside = inside.within(travelled.mod(std::abs(step)).eq_set(zero));
  inside.counters.push_back(make_variable(source->name, index_type()));

  const Expr counter = reference(inside.counters.back());
  values.bind_counter(source, in_source_type(source->type, counter));
  const Expr test = rewrite(loop->condition, [&](const Expr& part) {
    return part == decrement ? in_source_type(source->type, index_add(counter, 1)) : part;
  });
  const bool may_wrap = !source->type->is_signed || source->type->bytes < int_type()->bytes;
  isl::set wraps = may_wrap ? out_of_range(value.add_constant(decrement ? 1 : 0), source->type)
                            : isl::set::empty(tuple_space(rank));
  const auto holds = reader.test(values.resolved(test), inside, wraps);
  if (!holds) return std::nullopt;

  // Sizes for which the loop would run until its counter overflows are left to the original.
  const isl::set running = until_failure(inside.where, *holds, step);
  const isl::set tested = inside.where.intersect(travelled.eq_set(zero)).unite(advanced(running, step));
  const isl::set exits = tested.subtract(running).coalesce();
  const isl::set ends = is_bounded(running) ? scope.where : first_coordinates(exits, rank - 1);
  if (!reader.rule_out(scope.where.subtract(ends), scope.where,
                       "loop " + source->name + " does not reach its end") ||
      !reader.rule_out(wraps.intersect(tested).intersect(extended(ends, 1)), scope.where,
                       "the test of loop " + source->name + " wraps around"))
    return std::nullopt;
  inside.where = is_bounded(running) ? running : running.intersect(extended(ends, 1)).coalesce();
  return CountedLoop{*increment, inside, exits, travelled.scale_down(std::abs(step)).floor(), body};
}

}  // namespace floe
