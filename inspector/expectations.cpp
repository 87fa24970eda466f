#include "inspector/expectations.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/plan_memory.h"
#include "inspector/entries.h"
#include "inspector/loads.h"
#include "inspector/prepare.h"
#include "inspector/step.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

constexpr std::int64_t kLineBytes = 64;
/// The sample is one stretch of rows in so many. A stretch must be long enough to fill the cache.
constexpr std::int64_t kStretch = 4096;
constexpr std::int64_t kStretchGap = 32;

/// Code that adds the iterations of the first `depth` loops around the statement, outer free ones aside.
Stmt count_iterations(const Kernel& kernel, const Placement& place, int loop_depth, int depth,
                      const Variable& count) {
  const Statement& statement = *place.statement;
  const Positions counters = entry_counters(statement, nullptr, {statement.transform[loop_depth]});
  const Entries entries = Entries::of(kernel, place, counters);
  std::vector<isl::pw_aff> functions;
  std::vector<std::string> names;
  for (int outer = 0; outer < depth; ++outer) {
    if (!std::ranges::includes(counters, counters_in(statement.transform[outer]))) continue;
    functions.push_back(entries.function(statement, statement.transform[outer]));
    names.push_back(place.loops[outer]->name);
  }
  return Groups(kernel, entries, functions, names).for_each(increment(count));
}

/// Runs the statement's gathered accesses in the sampled rows.
Stmt for_sampled_gathers(const Kernel& kernel, const Placement& place,
                         const std::function<Stmt(const Expr&)>& note) {
  const Statement& statement = *place.statement;
  const Stmt notes = for_each_touch(
      kernel, place, [&](const Access& access) { return is_gathered(statement, access); },
      [&](const Access&, const Expr& lvalue) { return note(lvalue); });
  if (!notes || notes->children.empty() || statement.bounds.empty()) return nullptr;
  Entries entries = Entries::of(kernel, place, entry_counters(statement));
  if (entry_counters(statement, notes) != entry_counters(statement)) return nullptr;
  const int rank = rank_of(entries.points);
  entries.points = entries.points.intersect(
      coordinate(rank, 0).mod(kStretch * kStretchGap).lt_set(constant_function(rank, kStretch)));
  return for_all_entries(kernel, entries, notes);
}

}  // namespace

Transformed expect_trips(Kernel kernel, const Selection& loop, const TripRange& range) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  for (const int piece : loop) {
    const Placement place = placements_in(kernel, piece).front();
    const int depth = depth_of(kernel, piece);
    const std::string& name = place.loops[depth]->name;
    StepBuilder step(kernel, *place.statement, fmt::format("Count the iterations of loop {}.", name));
    const Variable trips = make_variable("trips", index_type());
    const Variable runs = make_variable("runs", index_type());
    const auto check = [&](const char* relation, std::int64_t limit, const char* fault) {
      const Expr is_outside =
          index_binary(relation, reference(trips), index_multiply(integer(limit), reference(runs)));
      return limit > 0
                 ? if_then(is_outside, fail(step.memory(), fmt::format("loop {} is too {}", name, fault)))
                 : nullptr;
    };
    step.then({declare(trips, integer(0)), declare(runs, integer(range.is_total ? 1 : 0)),
               count_iterations(kernel, place, depth, depth + 1, trips),
               range.is_total ? nullptr : count_iterations(kernel, place, depth, depth, runs),
               check("<", range.least, "short"), check(">", range.most, "long")});
  }
  return {std::move(kernel)};
}

Transformed expect_misses(Kernel kernel, const Selection& loop, std::int64_t cache_bytes,
                          std::int64_t percent) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  for (const int piece : loop) {
    const std::vector<Placement> inside = placements_in(kernel, piece);
    StepBuilder step(kernel, *inside.front().statement, "Estimate how often the cache misses.");
    const Variable lines = step.pointer("cached_line", index_type());
    const Variable touches = make_variable("touches", index_type());
    const Variable misses = make_variable("misses", index_type());
    const Expr size = integer(std::max<std::int64_t>(cache_bytes / kLineBytes, 1));
    const auto note = [&](const Expr& lvalue) {
      const Expr line = verbatim(fmt::format("(long)((__UINTPTR_TYPE__)$0 / {})", kLineBytes), index_type(),
                                 {unary("&", lvalue)});
      const Expr held = at(lines, index_binary("%", line, size));
      return block({increment(touches),
                    if_then(binary("!=", held, line), block({increment(misses), set(held, line)}))});
    };
    std::vector<Stmt> passes;
    for (const Placement& place : inside) passes.push_back(for_sampled_gathers(kernel, place, note));
    if (block(passes)->children.empty())
      throw Refusal(fmt::format("loop {} has no access such as x[col[j]] that an inspector can follow",
                                name_of(kernel, {piece})));
    const Expr is_local = index_binary("<", index_multiply(integer(100), reference(misses)),
                                       index_multiply(integer(percent), reference(touches)));
    step.then({step.take_zeros(lines, size)});
    step.then({declare(touches, integer(0)), declare(misses, integer(0)), block(passes), step.drop(lines),
               if_then(is_local, fail(step.memory(), "the cache serves the matrix well as it is"))});
  }
  return {std::move(kernel)};
}

}  // namespace floe
