// The inspector follows the rows in order, and keeps for each element the highest level that has written it
// and the highest that has read it. A row lies above the writers of all that it touches, and above the
// readers of what it writes. Two rows of one level therefore share no element that either writes.
#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "inspector/loads.h"
#include "inspector/prepare.h"
#include "inspector/row_order.h"
#include "inspector/rows.h"
#include "inspector/step.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/spans.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

/// What the inspector keeps for an array through which rows may depend on each other.
struct Tracked {
  Array array;
  Variable span;
  Variable written;  ///< For each element, the level after its last writer's.
  Variable read;
};

using Noting = std::function<Stmt(const Tracked&, const Access&, const Expr&)>;

class LevelFinder {
 public:
  LevelFinder(Kernel& kernel, int loop)
      : kernel_(kernel),
        rows_(rows_of(kernel, loop)),
        inside_(placements_in(kernel, loop)),
        name_(path_to(kernel, loop).back()->name),
        step_(kernel, *inside_.front().statement, fmt::format("Find the levels of loop {}.", name_)),
        each_(kernel, rows_.entries, coordinates(rank_of(rows_.entries.points), 0, 1), {name_}) {
    if (rows_.entries.counters.size() > 1 || !rows_.entries.bounds.empty())
      throw Refusal(fmt::format("level_set needs one range of rows, but data decide that of loop {}", name_));
    find_tracked_arrays();
  }

  int run(const LevelOptions& options, Loop outer) {
    const Variable level = make_variable(outer.name, index_type());
    const Variable place = make_variable(rows_.counter->name, index_type());
    const Variable levels = step_.parameter("levels");
    const Variable first = step_.pointer("level_start", int_type());
    const Variable end = step_.pointer("level_stop", int_type());
    const Array order = inspect(levels, first, end, options);
    const isl::set places = coordinate(2, 0)
                                .ge_set(constant_function(2, 0))
                                .intersect(coordinate(2, 0).lt_set(parameter_function(2, levels->name)));
    const std::vector<Bound> bounds{{place, Bound::Kind::First, simplify_index(at(first, reference(level)))},
                                    {place, Bound::Kind::End, simplify_index(at(end, reference(level)))}};
    Recounter recounter(kernel_, rows_.loop, {rows_.counter});
    move_to_places(
        kernel_, rows_,
        {order, constant_function(0, 0), all_pairs(2, 1).intersect_domain(places), place, level, bounds},
        recounter);
    Loop inner = find_loop(kernel_, rows_.loop);
    inner.is_ragged = true;
    inner.is_descending = false;
    inner.marks.stride = 1;
    separate_rows(inner, level, place);
    outer.location = inner.location;
    outer.meaning = "No row depends on another of its level.";
    outer.body = {std::move(inner)};
    replace_loop(kernel_, rows_.loop, {outer});
    recounter.finish();
    return outer.id;
  }

 private:
  void find_tracked_arrays() {
    for (const auto& dependence : kernel_.dependences) {
      if (is_reorderable(kernel_, *dependence)) continue;
      for_each_dependent_pair(
          inside_, *dependence, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
            const isl::map near =
                in_same_iteration(a, b, as_relation(pairs, rank_of(a.statement->domain)), rows_.depth);
            if (!near.is_subset(in_same_iteration(a, b, near, rows_.depth + 1))) track(*dependence);
          });
    }
  }

  void track(const Dependence& dependence) {
    const Array& array = dependence.from.array;
    if (array != dependence.to.array || array->row_rank > 0 || array->rank() == 0 ||
        array->kind == ArrayKind::Temporary) {
      Refusal refusal(
          fmt::format("level_set cannot follow how the rows of loop {} depend on each other through {}",
                      name_, array->name));
      refusal.notes.push_back(
          {dependence.from.location, fmt::format("{} of one row must come before {} of a later one",
                                                 dependence.from.text, dependence.to.text)});
      if (dependence.from.fold) refusal.help = "if it is a sum, reassociate() frees its order";
      if (array->storage != dependence.to.array->storage)
        refusal.help = "if the two never overlap, declare both restrict";
      throw Refusal(refusal);
    }
    if (std::ranges::contains(tracked_, array, &Tracked::array)) return;
    const std::string name = identifier_from(array->name);
    tracked_.push_back({array, step_.count(name + "_touched", span_type()),
                        step_.pointer(name + "_written", int_type()),
                        step_.pointer(name + "_read", int_type())});
  }

  /// Code for one row, which applies `note` to each of its accesses to the tracked arrays.
  [[nodiscard]] Stmt for_each_access(const Noting& note) const {
    const auto tracked = [&](const Access& access) {
      return std::ranges::find(tracked_, access.array, &Tracked::array);
    };
    std::vector<Stmt> code;
    for (const Placement& place : inside_) {
      const Statement& statement = *place.statement;
      const Stmt notes = for_each_touch(
          kernel_, place, [&](const Access& access) { return tracked(access) != tracked_.end(); },
          [&](const Access& access, const Expr& lvalue) { return note(*tracked(access), access, lvalue); });
      const Positions counters =
          entry_counters(statement, block({notes, evaluate(reference(rows_.counter))}));
      if (!notes || statement.counters[counters.front()] != rows_.counter) refuse_unknown_elements(statement);
      if (notes->children.empty()) continue;
      const Entries entries = Entries::of(kernel_, place, counters);
      code.push_back(each_.for_each_of(entries, coordinates(rank_of(entries.points), 0, 1), notes));
    }
    return block(code);
  }

  [[noreturn]] void refuse_unknown_elements(const Statement& statement) const {
    Refusal refusal(
        fmt::format("level_set cannot tell in advance which elements {} touches", label_of(statement)));
    refusal.notes.push_back({statement.location,
                             "its subscripts may only depend on the row, on loops inside it, and on arrays "
                             "that the region leaves unchanged"});
    throw Refusal(refusal);
  }

  /// Measures the tracked arrays, makes room for what is kept of them, and counts the rows.
  void make_room(const Variable& count) {
    std::vector<Stmt> code;
    for (const Tracked& tracked : tracked_) code.push_back(set(tracked.span, empty_span()));
    code.push_back(each_.for_each(block(
        {increment(count), for_each_access([](const Tracked& tracked, const Access&, const Expr& lvalue) {
           return extend_span(tracked.span, span_between(lvalue, lvalue));
         })})));
    for (const Tracked& tracked : tracked_)
      for (const Variable& table : {tracked.written, tracked.read})
        code.push_back(
            step_.take_zeros(table, elements_in(reference(tracked.span), tracked.array->element->type)));
    step_.then(code);
  }

  Array inspect(const Variable& levels, const Variable& first, const Variable& end,
                const LevelOptions& options) {
    const Variable count = step_.count("rows", index_type());
    const Variable rows = step_.pointer("row_at", int_type());
    const Variable level_of = step_.pointer("level_at", int_type());
    const Array order = step_.array(rows_.counter->name + "_by_level", int_type());
    make_room(count);
    step_.then({step_.take(rows, reference(count)), step_.take(level_of, reference(count))});

    const Variable next = make_variable("next", index_type());
    const Expr level = reference(make_variable("level", index_type()));
    const Stmt climb = for_each_access([&](const Tracked& tracked, const Access& access, const Expr& lvalue) {
      const Expr element = position_in(reference(tracked.span), lvalue);
      return block({raise_to(level, at(tracked.written, element)),
                    access.writes ? raise_to(level, at(tracked.read, element)) : nullptr});
    });
    const Stmt record =
        for_each_access([&](const Tracked& tracked, const Access& access, const Expr& lvalue) {
          return raise_to(at(access.writes ? tracked.written : tracked.read,
                             position_in(reference(tracked.span), lvalue)),
                          index_add(level, 1));
        });
    const Variable floor = make_variable("lowest", index_type());
    const Stmt new_window =
        options.window == 0
            ? nullptr
            : if_then(
                  index_binary("==", index_binary("%", reference(next), integer(options.window)), integer(0)),
                  set(floor, reference(levels)));
    const Stmt row = block({new_window, declare(level->variable, reference(floor)), climb, record,
                            set(at(rows, reference(next)), step_.checked(reference(each_.values()[0]))),
                            set(at(level_of, reference(next)), level),
                            raise_to(reference(levels), index_add(level, 1)), increment(next)});
    step_.then({declare(next, integer(0)), declare(floor, integer(0)),
                each_.for_each(row, {}, rows_.entries.is_descending[0]), step_.take(first, reference(levels)),
                step_.take_zeros(end, reference(levels))});
    std::vector<Stmt> last{
        set(order->root, step_.call(level_routines(), "floe_order_levels", order->root->type,
                                    {reference(rows), reference(level_of), reference(count), reference(first),
                                     reference(end), reference(levels), integer(options.unit)})),
        step_.drop(rows), step_.drop(level_of)};
    for (const Tracked& tracked : tracked_)
      for (const Variable& table : {tracked.written, tracked.read}) last.push_back(step_.drop(table));
    step_.then(last);
    return order;
  }

  /// Instances that conflict are of one row, or of different levels.
  void separate_rows(Loop& loop, const Variable& level, const Variable& place) const {
    const isl::map same_level =
        tuple_map(2, {coordinate(2, 0)}).apply_range(tuple_map(2, {coordinate(2, 0)}).reverse());
    const auto may_meet =
        std::make_shared<const isl::map>(same_level.complement().unite(all_tuples(2).identity()).coalesce());
    for_each_statement(loop.body, [&](Statement& statement) {
      statement.guards.push_back({loop.lineage.front(), rows_.depth + 2});
      for (Access& access : statement.accesses)
        if (std::ranges::contains(tracked_, access.array, &Tracked::array))
          access.separations.push_back(
              {may_meet, selection_of(statement, positions_of(statement, {level, place}))});
    });
  }

  Kernel& kernel_;
  Rows rows_;
  std::vector<Placement> inside_;
  std::string name_;
  StepBuilder step_;
  Groups each_;
  std::vector<Tracked> tracked_;
};

}  // namespace

Transformed find_levels(Kernel kernel, const Selection& loop, const LevelOptions& options) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  const std::string name = numbered_name("level", names_in_nest(kernel, {loop}));
  Selection made;
  for (const int piece : loop) {
    Loop outer = new_loop(kernel, name);
    if (!made.empty()) outer.family = made.front();
    made.push_back(LevelFinder(kernel, piece).run(options, std::move(outer)));
  }
  return {std::move(kernel), {made}};
}

}  // namespace floe
