#include "inspector/shrink.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/openmp/threads.h"
#include "codegen/plan_memory.h"
#include "inspector/loads.h"
#include "inspector/recount.h"
#include "inspector/step.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

/// A dictionary that is larger than a second-level cache would save no time.
constexpr std::int64_t kMostDictionaryBytes = 1 << 18;

/// Gives what a statement is to read in place of one of its accesses.
using Replacement = std::function<Expr(Statement&, const Access&)>;

bool reads(const Statement& statement, const Array& array) {
  return std::ranges::contains(statement.accesses, array, &Access::array);
}

/// Calls `shrink` once for each copied array of indices, or of values, that the loop reads.
Transformed shrink_arrays(Kernel kernel, const Selection& loop, bool of_indices,
                          const std::function<Replacement(StepBuilder&, const SlotArray&)>& shrink) {
  const std::vector<SlotArray> arrays =
      kernel.inspector ? kernel.inspector->slot_arrays : std::vector<SlotArray>{};
  bool is_any = false;
  for (const SlotArray& wide : arrays) {
    std::map<std::vector<int>, Replacement> by_branch;
    for (const int piece : loop) {
      for_each_statement(find_loop(kernel, piece).body, [&](Statement& statement) {
        if (wide.is_index != of_indices || !reads(statement, wide.array)) return;
        const Branches branches = branches_of(kernel, statement);
        Replacement& replacement =
            by_branch[{std::from_range, branches | std::views::transform(&Branch::number)}];
        if (!replacement) {
          StepBuilder step(kernel, statement,
                           fmt::format("{} {}.", of_indices ? "Narrow" : "Compress", wide.array->name));
          replacement = shrink(step, wide);
          step.step().spent.push_back(wide.array->root);
        }
        for (std::int64_t k = std::ssize(statement.accesses); k-- > 0;)
          if (const Access access = statement.accesses[k]; access.array == wide.array)
            replace_access(statement, k, replacement(statement, access));
        prune_accesses(statement);
        is_any = true;
      });
    }
  }
  if (is_any) return {std::move(kernel)};
  Refusal refusal(fmt::format("loop {} reads no {} that a compaction has copied", name_of(kernel, loop),
                              of_indices ? "indices" : "values"));
  refusal.help = "coalesce, compact or compact_and_pad comes first";
  throw Refusal(refusal);
}

/// The same element of an array that is laid out like the access's.
Expr read_alike(Statement& statement, const Access& access, const Array& array) {
  return read_inspected(statement, array, {access.lvalue->operands[1]},
                        all_pairs(rank_of(statement.domain), 1));
}

/// The segment that a statement runs in is the subscript of its first item's number.
Expr segment_of(const Statement& statement, const Slots& slots) {
  Expr segment = integer(0);
  for (const Bound& bound : statement.bounds)
    if (const Expr start = unconverted(bound.value);
        bound.kind == Bound::Kind::First && root_variable(start) == slots.starts)
      segment = start->operands[1];
  return segment;
}

Replacement narrow(StepBuilder& step, const SlotArray& wide) {
  const Slots& slots = wide.slots;
  const Array bases = step.array(wide.array->name + "_base", wide.array->element->type);
  const Array offsets = step.array(wide.array->name + "_offset", integer_type(2, false));
  const Expr segment = reference(make_variable("segment", index_type()));
  const Expr slot = reference(make_variable("slot", index_type()));
  const Expr least = reference(make_variable("least", index_type()));
  const Expr greatest = reference(make_variable("greatest", index_type()));
  const auto start = [&](const Expr& number) {
    return index_multiply(slots.lanes, at(slots.starts, number));
  };
  const auto each_slot = [&](const Stmt& body) {
    return range(slot->variable, start(segment), start(index_add(segment, 1)), 1, body);
  };
  const Expr index = at(wide.array->root, slot);
  const Expr is_too_wide = verbatim("((unsigned long)$0 - $1 > 65535)", int_type(), {greatest, least});
  const Stmt store = block({set(at(bases->root, segment), least),
                            each_slot(set(at(offsets->root, slot), index_subtract(index, least)))});
  const Stmt measure = block(
      {declare(least->variable, at(wide.array->root, start(segment))), declare(greatest->variable, least),
       each_slot(block({set(least, index_min(least, index)), raise_to(greatest, index)})),
       if_then(is_too_wide, fail(step.memory(), "the indices are too far apart for 16 bits"), store)});
  const Expr has_work =
      binary("&&", index_binary("<", at(slots.starts, segment), at(slots.starts, index_add(segment, 1))),
             unary("!", obstacle_in(step.memory())));
  StmtNode all = *range(segment->variable, integer(0), slots.segments, 1, if_then(has_work, measure));
  all.marks = {.parallel = true, .schedule = "guided"};
  step.then({step.take(bases->root, slots.segments), step.take(offsets->root, start(slots.segments))});
  step.then({with_openmp(block({make_stmt(std::move(all))}), [](int, int) { return true; })});
  return [=](Statement& statement, const Access& access) {
    const Expr base = read_inspected(statement, bases, {segment_of(statement, slots)},
                                     all_pairs(rank_of(statement.domain), 1));
    return in_source_type(access.lvalue->type, index_add(base, read_alike(statement, access, offsets)));
  };
}

/// The number of the item that an access reads from.
Expr item_of(const Statement& statement, const Access& access) {
  const isl::map first = without_outputs(access.cells, 1, access.array->rank() - 1);
  return value_expr(first.as_pw_multi_aff().at(0).gist(first.domain()), {}, statement.counters);
}

Expr read_anywhere(Statement& statement, const Array& array, const Expr& subscript) {
  return read_inspected(statement, array, {subscript}, all_pairs(rank_of(statement.domain), 1));
}

/// It reads the values where the program has them, so they need never be copied in full.
Replacement keep_one_value(StepBuilder& step, const SlotArray& wide) {
  const Slots& slots = wide.slots;
  const Array values = step.array(wide.array->name + "_each", wide.array->element->type);
  const Variable is_set = step.pointer("is_set", integer_type(1, true));
  const Expr items = at(slots.starts, slots.segments);
  step.then({step.take(values->root, items), step.take_zeros(is_set, items)});
  const Stmt pass = wide.for_each_entry([&](const Expr& slot, const Expr& value) {
    const Expr item = index_binary("/", slot, slots.lanes);
    return evaluate(step.call(sharing_routines(), "floe_agree", void_type(),
                              {unary("&", at(values->root, item)), unary("&", at(is_set, item)),
                               unary("&", value), integer(value->type->bytes)}));
  });
  step.then({pass, step.drop(is_set)});
  return [=](Statement& statement, const Access& access) {
    return read_anywhere(statement, values, item_of(statement, access));
  };
}

Replacement make_dictionary(StepBuilder& step, const SlotArray& wide, bool by_slot) {
  const Slots& slots = wide.slots;
  const Type& type = wide.array->element->type;
  const auto lanes = by_slot ? 1 : index_constant(slots.lanes);
  if (!lanes) throw Refusal("a dictionary of items needs items of a constant size");
  const std::int64_t most =
      by_slot ? 256 : std::clamp<std::int64_t>(kMostDictionaryBytes / (*lanes * type->bytes), 257, 65536);
  const Array table = step.array(wide.array->name + "_table", type);
  const Array codes = step.array(wide.array->name + "_code", integer_type(by_slot ? 1 : 2, false));
  const Expr items = at(slots.starts, slots.segments);
  const Expr pieces = by_slot ? index_multiply(slots.lanes, items) : items;
  step.then({step.take(table->root, integer(most * *lanes)), step.take(codes->root, pieces)});
  step.then({evaluate(step.call(sharing_routines(), "floe_share", void_type(),
                                {reference(wide.array->root), pieces, integer(*lanes * type->bytes),
                                 reference(table->root), integer(most), reference(codes->root)}))});
  return [=](Statement& statement, const Access& access) {
    if (by_slot) return read_anywhere(statement, table, read_alike(statement, access, codes));
    const Expr item = item_of(statement, access);
    const Expr shift = index_subtract(read_anywhere(statement, codes, item), item);
    return read_anywhere(statement, table,
                         index_add(access.lvalue->operands[1], index_multiply(slots.lanes, shift)));
  };
}

}  // namespace

Transformed narrow_indices(Kernel kernel, const Selection& loop) {
  Transformed result = shrink_arrays(std::move(kernel), loop, true, narrow);
  for (const int piece : loop) for_each_statement(find_loop(result.kernel, piece).body, simplify_subscripts);
  return result;
}

Transformed compress_values(Kernel kernel, const Selection& loop, Compression compression) {
  return shrink_arrays(std::move(kernel), loop, false, [&](StepBuilder& step, const SlotArray& wide) {
    step.step().update = fail(step.memory(), "new values must be compressed anew");
    return compression == Compression::Uniform
               ? keep_one_value(step, wide)
               : make_dictionary(step, wide, compression == Compression::Values);
  });
}

}  // namespace floe
