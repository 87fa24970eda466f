#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "inspector/loads.h"
#include "inspector/prepare.h"
#include "inspector/row_order.h"
#include "inspector/rows.h"
#include "inspector/step.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/legality.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

/// Code that lowers `key`, which starts at `start`, to the row's key.
struct KeyCode {
  Expr start;
  Stmt code;
};

class RowSorter {
 public:
  RowSorter(Kernel& kernel, int loop, const RowOrder& order)
      : kernel_(kernel), order_(order), rows_(rows_of(kernel, loop)), rank_(rank_of(rows_.entries.points)) {}

  void run() {
    require_free_order();
    const isl::pw_aff origin = find_origin();
    const Array order = inspect(origin);
    isl::map held = all_pairs(1, 1);
    if (order_.window > 0)
      held = window_of(coordinate(1, 0)).as_map().apply_range(window_of(coordinate(1, 0)).as_map().reverse());
    held =
        held.intersect_domain(rows_.entries.points.apply(tuple_map(rank_, {coordinate(rank_, rank_ - 1)})));
    Recounter recounter(kernel_, rows_.loop, {rows_.counter});
    move_to_places(kernel_, rows_, {order, origin, held, make_variable(rows_.counter->name, index_type())},
                   recounter);
    recounter.finish();
  }

 private:
  [[nodiscard]] const Loop& loop() const { return *path_to(kernel_, rows_.loop).back(); }

  /// Any order is legal just if threads may take the rows.
  void require_free_order() const {
    if (can_be_parallel(kernel_, rows_.loop)) return;
    Kernel threaded = kernel_;
    edit_loops(threaded.body, [&](Loop& each) { each.marks.parallel = each.id == rows_.loop; });
    check_legality(threaded, "sort_rows needs independent rows, and parallel");
  }

  /// Windows start with the first row, if that is a constant.
  [[nodiscard]] isl::pw_aff window_of(const isl::pw_aff& row) const {
    const isl::val first = rows_.entries.points.dim_min_val(rank_ - 1);
    return row.add_constant(first.is_int() ? -first.num_si() : 0).scale_down(order_.window).floor();
  }

  /// A ragged loop can be sorted if an inspector has made its ranges, which then start at 0 and lie apart.
  [[nodiscard]] isl::pw_aff find_origin() const {
    const Entries& entries = rows_.entries;
    const auto is_inspected = [&](const Bound& bound) {
      return bound.counter == rows_.counter && contains(bound.value, [&](const Expr& part) {
               return std::ranges::contains(kernel_.inspector->results, part->variable);
             });
    };
    if (std::ranges::any_of(entries.bounds, is_inspected)) return constant_function(0, 0);
    const auto span = rank_ == 1 && entries.bounds.empty()
                          ? span_of_values(kernel_, as_relation(entries.points, 0))
                          : std::nullopt;
    if (!span || last_stride(entries.points) != 1 || entries.points.n_basic_set() > 1)
      throw Refusal(
          fmt::format("sort_rows needs one unbroken range of rows, and loop {} has none", loop().name));
    return span->origin;
  }

  /// Runs code for the entries that a statement has in one row.
  [[nodiscard]] Stmt in_row(const Placement& place, const Stmt& code) const {
    const Entries entries = Entries::of(
        kernel_, place, entry_counters(*place.statement, block({code, evaluate(reference(rows_.counter))})));
    std::vector<isl::pw_aff> functions;
    for (const Variable& counter : rows_.entries.counters)
      functions.push_back(coordinate(
          rank_of(entries.points),
          static_cast<int>(std::ranges::find(entries.counters, counter) - entries.counters.begin())));
    const Groups row(kernel_, entries, functions, {});
    Stmt loops = row.for_each_entry(code);
    for (int k = 0; k < rank_; ++k)
      loops = substitute_index(loops, row.values()[k], reference(rows_.entries.counters[k]));
    return loops;
  }

  [[nodiscard]] KeyCode key_code(const Variable& key) const {
    for (const Placement& place : placements_in(kernel_, rows_.loop)) {
      const Statement& statement = *place.statement;
      if (order_.key.empty() && statement.bounds.size() > rows_.entries.bounds.size())
        return {integer(0), in_row(place, evaluate(assign("-=", reference(key), integer(1))))};
      SureLoads sure;
      sure.add_beside(place);
      for (const Access& access : statement.accesses) {
        if (access.array->name != order_.key || !access.lvalue || !is_integer(access.lvalue->type)) continue;
        const Expr node = node_of(statement, access);
        if (is_known_early(kernel_, statement, node) && sure.cover(statement, node))
          return {integer(INT64_MAX),
                  in_row(place, set(key, index_min(reference(key), spelt_out(statement, node))))};
      }
    }
    throw Refusal(
        order_.key.empty()
            ? fmt::format("loop {} has no ragged loop inside it whose length could be the key", loop().name)
            : fmt::format(
                  "{} is not an integer array that loop {} always reads and the region leaves unchanged",
                  order_.key, loop().name));
  }

  Array inspect(const isl::pw_aff& origin) {
    const Variable key = make_variable("key", index_type());
    const KeyCode find_key = key_code(key);
    StepBuilder step(kernel_, *placements_in(kernel_, rows_.loop).front().statement,
                     fmt::format("Sort the iterations of loop {}.", loop().name));
    const Array order = step.array(rows_.counter->name + "_order", int_type());
    std::vector<isl::pw_aff> functions = coordinates(rank_, 0, rank_ - 1);
    std::vector<std::string> names;
    for (const Variable& counter : rows_.entries.counters)
      names.push_back(counter == rows_.counter ? "window" : counter->name);
    if (order_.window > 0) functions.push_back(window_of(coordinate(rank_, rank_ - 1)));
    Entries rising = rows_.entries;
    rising.is_descending.assign(rank_, false);
    const Groups windows(kernel_, rising, functions, names);

    const Expr place =
        index_subtract(reference(rows_.counter), value_expr(origin, names_of(kernel_.parameters)));
    const Variable size = make_variable("places", index_type());
    step.then({declare(size, integer(0)), for_all_entries(kernel_, rising, set(size, index_add(place, 1))),
               step.take(order->root, reference(size))});
    const Variable room = make_variable("room", group_type());
    const Variable count = make_variable("count", index_type());
    const Variable end = make_variable("end", index_type());
    const Expr own = unary("&", reference(room));
    const Expr first = index_subtract(reference(end), reference(count));
    const Stmt list = block({set(at(order->root, place), step.checked(reference(rows_.counter))),
                             set(end, index_add(place, 1)), increment(count)});
    const Expr keys = verbatim("$0.keys_", pointer_to(index_type()), {reference(room)});
    const Stmt note = block({declare(key, find_key.start), find_key.code,
                             set(subscript(keys, index_subtract(place, first)), reference(key))});
    const Stmt sort = evaluate(step.call(listing_routines(), "floe_reorder", void_type(),
                                         {own, reference(count), unary("&", at(order->root, first))}));
    step.then({windows.for_each(
        block({declare(count, integer(0)), declare(end, integer(0)), windows.for_each_entry(list),
               if_then(step.call(group_routines(), "floe_open", int_type(), {own, reference(count)}),
                       block({windows.for_each_entry(note), sort}))}),
        {true, declare(room, constant("{0}", room->type)),
         floe::run(group_routines(), "floe_close", {own})})});
    return order;
  }

  Kernel& kernel_;
  const RowOrder& order_;
  Rows rows_;
  int rank_;
};

}  // namespace

Transformed sort_rows(Kernel kernel, const Selection& loop, const RowOrder& order) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  for (const int piece : loop) RowSorter(kernel, piece, order).run();
  return {std::move(kernel)};
}

}  // namespace floe
