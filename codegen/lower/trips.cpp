#include "codegen/lower/trips.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"

namespace floe::lower {
namespace {

/// From `first` to `limit`, in the direction of the step.
Expr distance(const Expr& first, const Expr& limit, std::int64_t step) {
  return step > 0 ? index_subtract(limit, first) : index_subtract(first, limit);
}

std::optional<std::int64_t> constant_trips(const Expr& first, const Expr& limit, std::int64_t step) {
  const auto length = index_constant(distance(first, limit, step));
  if (!length) return std::nullopt;
  return *length <= 0 ? 0 : (*length - 1) / std::abs(step) + 1;
}

/// The loop stops at whichever of these it meets first.
std::vector<Expr> limits(const Trips& trips) {
  return trips.step > 0 ? min_operands(trips.limit) : max_operands(trips.limit);
}

/// Those that may come before `width` iterations are over.
std::vector<Expr> early_limits(const Trips& trips, std::int64_t width) {
  std::vector<Expr> early = limits(trips);
  std::erase_if(early,
                [&](const Expr& limit) { return constant_trips(trips.first, limit, trips.step) >= width; });
  return early;
}

}  // namespace

Trips Trips::of(const Stmt& loop) {
  Trips trips{loop->value, loop->limit, loop->step, INT64_MAX, loop->marks.is_entered};
  for (const Expr& first : loop->step > 0 ? max_operands(trips.first) : min_operands(trips.first))
    for (const Expr& limit : limits(trips))
      trips.most = std::min(trips.most, constant_trips(first, limit, loop->step).value_or(INT64_MAX));
  trips.most = trips.count().value_or(trips.most);
  return trips;
}

std::optional<std::int64_t> Trips::count() const { return constant_trips(first, limit, step); }

bool Trips::is_multiple_of(std::int64_t width) const {
  if (width == 1) return true;
  if (const auto known = count()) return *known % width == 0;
  return index_constant(index_binary("%", distance(first, limit, step), integer(width * std::abs(step)))) ==
         0;
}

Expr Trips::at_least(std::int64_t width) const {
  if (is_entered && width == 1) return nullptr;
  const Expr last = index_add(first, (width - 1) * step);
  Expr all;
  for (const Expr& early : early_limits(*this, width)) {
    const Expr test = step == 1 && width > 1 ? index_binary("<=", index_add(last, 1), early)
                                             : index_binary(step > 0 ? "<" : ">", last, early);
    all = all ? binary("&&", all, test) : test;
  }
  return all;
}

Trips Trips::fewer_than(std::int64_t width) const {
  Trips fewer{first, nullptr, step, std::min(most, width - 1)};
  for (const Expr& early : early_limits(*this, width))
    fewer.limit = !fewer.limit ? early
                  : step > 0   ? index_min(fewer.limit, early)
                               : index_max(fewer.limit, early);
  return fewer;
}

Expr Trips::end_of_strips(std::int64_t width) const {
  if (const auto known = count()) return index_add(first, *known / width * width * step);
  if (std::abs(step) == 1) {
    const Expr left_over = index_binary("%", distance(first, limit, step), integer(width));
    return step > 0 ? index_subtract(limit, left_over) : index_add(limit, left_over);
  }
  const Expr length = index_add(distance(first, limit, step), std::abs(step) - 1);
  const Expr strips = index_binary("/", length, integer(width * std::abs(step)));
  return index_add(first, index_multiply(strips, integer(width * step)));
}

Stmt if_entered(const Stmt& loop, const Stmt& before, const Stmt& after) {
  const Stmt all = block({before, edited(loop, [](StmtNode& node) { node.marks.is_entered = true; }), after});
  const Expr runs = Trips::of(loop).at_least(1);
  return runs ? if_then(runs, all) : all;
}

}  // namespace floe::lower
