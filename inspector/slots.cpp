#include "inspector/slots.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/plan_memory.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// Empty slots that any matrix may have, so that a tiny one does not give up over its edges.
constexpr std::int64_t kFreePadding = 256;

Groups groups_of(const Kernel& kernel, const Layout& layout) {
  std::vector<isl::pw_aff> functions;
  std::vector<std::string> names;
  for (const int depth : layout.depths(Part::Group)) {
    functions.push_back(layout.values[depth]);
    names.push_back(layout.path[depth]->name);
  }
  return {kernel, layout.entries, functions, names};
}

std::string purpose_of(const Layout& layout) {
  const char* form = layout.form == Form::Blocks  ? "padded blocks"
                     : layout.form == Form::Lists ? "lists"
                                                  : "one sequence";
  return fmt::format("Lay out the entries of loop {} in {}.", layout.path[layout.key_depth]->name, form);
}

Expr address_of(const Variable& array, const Expr& index) { return unary("&", at(array, index)); }

Variable index_variable(const std::string& name) { return make_variable(name, index_type()); }

}  // namespace

SlotInspector::SlotInspector(Kernel& kernel, const Layout& layout, const Statement& user,
                             const Padding& padding)
    : kernel_(kernel),
      layout_(layout),
      stem_(layout.path[layout.key_depth]->name),
      step_(kernel, user, purpose_of(layout)),
      groups_(groups_of(kernel, layout)),
      group_(groups_.number()),
      parts_(padding.separates_full_items ? 2 : 1) {
  count_entries();
  if (layout.form == Form::Sequence) return;
  item_count_ = step_.count(stem_ + "_items", index_type());
  first_items_ = step_.pointer(stem_ + "_start", int_type());
  slots_ = step_.pointer(stem_ + "_slot", int_type());
  const Expr segments = index_multiply(integer(parts_), reference(group_count_));
  step_.then({step_.take(first_items_, index_add(segments, 1)), step_.take(slots_, reference(entry_count_))});
  layout.form == Form::Lists ? make_lists() : make_blocks(padding.most_fill);
}

void SlotInspector::count_entries() {
  group_count_ = step_.count(stem_ + "_groups", index_type());
  const bool is_a_size = layout_.form == Form::Sequence && groups_.values().empty();
  entry_count_ = is_a_size ? step_.parameter("entries") : step_.count(stem_ + "_entries", index_type());
  first_entries_ = step_.pointer(stem_ + "_before", int_type());
  const Stmt check = if_then(index_binary("<", group_, reference(group_count_)),
                             fail(step_.memory(), "the rows overlap or are out of order"));
  // Affine loops come in order by themselves.
  const bool is_ragged = std::ranges::any_of(layout_.depths(Part::Group),
                                             [&](int depth) { return layout_.path[depth]->is_ragged; });
  step_.then({groups_.for_each(block({is_ragged ? check : nullptr, set(group_count_, index_add(group_, 1))})),
              step_.take(first_entries_, index_add(reference(group_count_), 1))});
  const Variable count = index_variable("count");
  const Stmt count_group =
      block({declare(count, integer(0)), groups_.for_each_entry(increment(count)),
             set(at(first_entries_, index_add(group_, 1)), step_.checked(reference(count)))});
  step_.then({groups_.for_each(count_group, {.is_parallel = true}),
              set(entry_count_, step_.call(counting_routines(), "floe_accumulate", int_type(),
                                           {reference(first_entries_), reference(group_count_)}))});
}

Expr SlotInspector::key() const {
  if (layout_.position) return layout_.position;
  const isl::pw_aff& value = layout_.values[layout_.key_depth];
  return layout_.entries.value(kernel_, layout_.path[layout_.key_depth]->is_descending ? value.neg() : value);
}

Stmt SlotInspector::with_keys(
    const std::function<Expr(const Expr&, const Expr&, const Expr&)>& routine) const {
  const Variable room = make_variable("room", group_type());
  const Variable slots = make_variable("slots", pointer_to(int_type()));
  const Variable keys = make_variable("keys", pointer_to(index_type()));
  const Variable next = index_variable("entry");
  Expr lane = integer(0);
  for (const Lane& each : layout_.lanes)
    lane = index_add(index_multiply(lane, each.extent),
                     layout_.entries.value(kernel_, layout_.offset(each, layout_.values)));
  const Stmt note =
      block({set(at(keys, reference(next)), key()),
             layout_.lanes.empty() ? nullptr : set(at(slots, reference(next)), cast(int_type(), lane)),
             increment(next)});
  const Expr count = index_subtract(at(first_entries_, index_add(group_, 1)), at(first_entries_, group_));
  const Expr own = unary("&", reference(room));
  const Stmt work =
      block({declare(slots, address_of(slots_, at(first_entries_, group_))),
             declare(keys, verbatim("$0.keys_", keys->type, {reference(room)})), declare(next, integer(0)),
             groups_.for_each_entry(note), evaluate(routine(own, reference(next), reference(slots)))});
  return groups_.for_each(
      if_then(step_.call(group_routines(), "floe_open", int_type(), {own, count}), work),
      {true, declare(room, constant("{0}", room->type)), run(group_routines(), "floe_close", {own})});
}

void SlotInspector::make_lists() {
  const Variable found = step_.pointer(stem_ + "_found", int_type());
  lists_ = step_.pointer(stem_ + "_list", int_type());
  keys_ = step_.array(stem_ + "_key", int_type());
  step_.then({step_.take(found, index_multiply(integer(2), reference(entry_count_)))});
  const Stmt sort = with_keys([&](const Expr& room, const Expr& count, const Expr& slots) {
    const Expr own = address_of(found, index_multiply(integer(2), at(first_entries_, group_)));
    return assign("=", at(first_items_, index_add(group_, 1)),
                  step_.call(listing_routines(), "floe_list", int_type(), {room, count, slots, own}));
  });
  step_.then({sort,
              set(item_count_, step_.call(counting_routines(), "floe_accumulate", int_type(),
                                          {reference(first_items_), reference(group_count_)})),
              step_.take(keys_->root, reference(item_count_)),
              step_.take(lists_, index_add(reference(item_count_), 1))});
  step_.then({run(listing_routines(), "floe_join_lists",
                  {reference(found), reference(first_entries_), reference(first_items_),
                   reference(group_count_), reference(keys_->root), reference(lists_)}),
              step_.drop(found)});
}

void SlotInspector::make_blocks(std::int64_t most_fill) {
  const Variable spare = index_variable("spare");
  const Expr allowed = index_add(
      index_binary("/", index_multiply(integer(most_fill - 100), reference(entry_count_)), integer(100)),
      kFreePadding);
  const Stmt pack = with_keys([&](const Expr& room, const Expr& count, const Expr& slots) {
    const Expr items = address_of(first_items_, index_add(index_multiply(integer(parts_), group_), 1));
    return step_.call(
        packing_routines(), "floe_pack", void_type(),
        {room, count, slots, items, integer(parts_), layout_.lane_count(), unary("&", reference(spare))});
  });
  const Expr segments = index_multiply(integer(parts_), reference(group_count_));
  step_.then({declare(spare, allowed), pack});
  step_.then({set(item_count_, step_.call(counting_routines(), "floe_accumulate", int_type(),
                                          {reference(first_items_), segments})),
              evaluate(step_.call(packing_routines(), "floe_check_padding", int_type(),
                                  {index_subtract(slot_count(), reference(entry_count_)), allowed}))});
}

Expr SlotInspector::slot_count() const {
  return layout_.form == Form::Blocks ? index_multiply(layout_.lane_count(), reference(item_count_))
                                      : reference(entry_count_);
}

Expr SlotInspector::start_of(const std::vector<Expr>& group, int part) const {
  Expr number = group_;
  for (std::size_t k = 0; k < group.size(); ++k)
    number = substitute_index(number, groups_.values()[k], group[k]);
  return at(first_items_ ? first_items_ : first_entries_,
            index_add(index_multiply(integer(parts_), number), part));
}

Array SlotInspector::slot_array(const std::string& name, const Type& element) {
  std::vector<Expr> extents;
  for (const Lane& lane : layout_.lanes) extents.push_back(lane.extent);
  return step_.array(name, element, extents);
}

Array SlotInspector::keys() {
  if (!keys_) keys_ = step_.array(stem_ + "_key", int_type());
  return keys_;
}

Array SlotInspector::presence() {
  if (!presence_) presence_ = slot_array("has_entry", integer_type(1, true));
  return presence_;
}

Array SlotInspector::copy_of(const Expr& value, const std::string& name, bool is_index,
                             const std::string& source) {
  auto copy = std::ranges::find_if(copies_, [&](const Copy& other) { return equal(other.value, value); });
  if (copy == copies_.end())
    copy = copies_.insert(copy, {slot_array(identifier_from(name) + "_packed", value->type), value});
  copy->is_index = copy->is_index || is_index;
  copy->is_updated = copy->is_updated || !source.empty();
  if (!source.empty()) step_.inspector().values.insert(source);
  return copy->array;
}

Array SlotInspector::copy_of_counter(const Variable& counter) {
  return copy_of(step_.checked(reference(counter)), counter->name, true);
}

Stmt SlotInspector::fill(bool is_update) const {
  const Variable next = index_variable("entry");
  const Variable slot = make_variable("slot", with_const(index_type(), true));
  const Variable base = make_variable("base", with_const(index_type(), true));
  const bool is_padded = layout_.form == Form::Blocks;
  const Expr lanes = layout_.lane_count();
  const auto item = [&](int part) {
    return at(first_items_, index_add(index_multiply(integer(parts_), group_), part));
  };
  std::vector<Stmt> stores;
  std::vector<Stmt> padding;
  for (const Copy& copy : copies_) {
    if (is_update && !copy.is_updated) continue;
    stores.push_back(set(at(copy.array->root, reference(slot)), copy.value));
    if (copy.is_index && presence_)
      padding.push_back(run(packing_routines(), "floe_pad",
                            {reference(copy.array->root), integer(copy.array->element->type->bytes),
                             reference(presence_->root), item(parts_ - 1), item(parts_), lanes}));
  }
  if (presence_ && !is_update) stores.push_back(set(at(presence_->root, reference(slot)), integer(1)));
  if (keys_ && is_padded && !is_update)
    stores.push_back(set(at(keys_->root, index_binary("/", reference(slot), lanes)), step_.checked(key())));
  if (stores.empty()) return nullptr;
  const Expr place = slots_ ? index_add(reference(base), at(slots_, reference(next))) : reference(next);
  const Stmt each = block({declare(slot, place), block(stores), increment(next)});
  return groups_.for_each(
      block({slots_ ? declare(base, is_padded ? index_multiply(lanes, item(0)) : at(first_entries_, group_))
                    : nullptr,
             declare(next, at(first_entries_, group_)), groups_.for_each_entry(each), block(padding)}),
      {.is_parallel = true});
}

void SlotInspector::finish() {
  const Expr segments = layout_.form == Form::Lists
                            ? reference(item_count_)
                            : index_multiply(integer(parts_), reference(group_count_));
  const Slots slots{lists_         ? lists_
                    : first_items_ ? first_items_
                                   : first_entries_,
                    segments, layout_.lane_count()};
  std::vector<Stmt> arrays;
  for (const Copy& copy : copies_) {
    arrays.push_back(step_.take(copy.array->root, slot_count()));
    step_.inspector().slot_arrays.push_back({copy.array, slots, copy.is_index});
  }
  if (presence_) arrays.push_back(step_.take(presence_->root, slot_count()));
  if (keys_ && layout_.form == Form::Blocks)
    arrays.push_back(step_.take(keys_->root, reference(item_count_)));
  step_.then(arrays);
  step_.then({fill(false)});
  step_.step().update = fill(true);
  if (slots_ && !step_.step().update) step_.step().spent.push_back(slots_);
}

}  // namespace floe
