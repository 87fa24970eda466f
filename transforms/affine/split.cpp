#include "transforms/affine/split.h"

#include "polyhedral/isl.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/notation.h"

namespace floe {
namespace {

enum class SplitSide : std::uint8_t { Inside, Outside };

/// A copy of the loop with the instances whose loop values lie inside, or outside, `values`.
Nodes part_of(Kernel& kernel, const Loop& loop, const isl::set& values, SplitSide part) {
  Nodes copy = {loop};
  for_each_statement(copy, [&](Statement& statement) {
    const isl::set inside = loop_values(statement, rank_of(values)).intersect_range(values).domain();
    statement.domain = (part == SplitSide::Inside ? inside : statement.domain.subtract(inside)).coalesce();
  });
  remove_statements(copy, [](const Statement& statement) { return statement.domain.is_empty(); });
  edit_loops(copy, [&](Loop& copied) { make_piece(kernel, copied); });
  return copy;
}

/// Cuts each piece by the values that `inside` gives for the path to it. The result names the part inside
/// them, then the part outside.
Transformed cut(Kernel kernel, const Selection& loop, SplitSide first,
                const std::function<isl::set(const Kernel&, const LoopPath&)>& inside) {
  require_changeable(kernel, loop);
  std::vector<Selection> parts(2);
  for (const int piece : loop) {
    const LoopPath path = path_to(kernel, piece);
    const isl::set values = inside(kernel, path);
    Nodes replacement;
    for (const SplitSide part : {first, first == SplitSide::Inside ? SplitSide::Outside : SplitSide::Inside})
      for (Node& copy : part_of(kernel, *path.back(), values, part)) {
        parts[part == SplitSide::Inside ? 0 : 1].push_back(copy.loop()->id);
        replacement.push_back(std::move(copy));
      }
    replace_loop(kernel, piece, std::move(replacement));
  }
  return {std::move(kernel), std::move(parts)};
}

/// The values that remain without the first `count` iterations, or the last `-count`.
isl::set unpeeled_values(const Loop& loop, int depth, std::int64_t count) {
  const std::int64_t span = count * loop_stride(loop, depth) * (loop.is_descending ? -1 : 1);
  if (loop.is_ragged)
    throw Refusal("loop " + loop.name + " cannot be peeled: data decide where it starts and ends");
  const isl::pw_aff end = count > 0 ? first_value(loop, depth) : last_value(loop, depth);
  const isl::pw_aff bound = extended(end, 1).add_constant(span);
  const isl::pw_aff value = coordinate(depth + 1, depth);
  return (span > 0 ? value.ge_set(bound) : value.le_set(bound)).coalesce();
}

}  // namespace

Nodes piece_within(Kernel& kernel, const Loop& loop, const isl::set& values) {
  return part_of(kernel, loop, values, SplitSide::Inside);
}

Transformed split(Kernel kernel, const Selection& loop, const std::string& condition) {
  return cut(std::move(kernel), loop, SplitSide::Inside, [&](const Kernel& current, const LoopPath& path) {
    std::vector<std::string> names;
    for (const Loop* around : path) names.push_back(around->name);
    return read_condition(current, condition, names);
  });
}

Transformed peel(Kernel kernel, const Selection& loop, std::int64_t count) {
  require_in_range("the number of iterations to peel", count);
  if (count == 0) return {std::move(kernel), {loop, {}}};
  return cut(std::move(kernel), loop, count > 0 ? SplitSide::Outside : SplitSide::Inside,
             [&](const Kernel&, const LoopPath& path) {
               return unpeeled_values(*path.back(), static_cast<int>(path.size()) - 1, count);
             });
}

}  // namespace floe
