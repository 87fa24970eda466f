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
/// A prime, so that the sample does not keep step with a grid's rows.
constexpr std::int64_t kSampleGap = 37;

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
  step_.then({step_.take_zeros(first_items_, index_add(segment_count(), 1))});
  layout.form == Form::Lists ? make_lists() : make_blocks(padding.most_fill);
}

Expr SlotInspector::segment_count() const { return index_multiply(integer(parts_), reference(group_count_)); }

Expr SlotInspector::first_item(int part) const {
  return at(first_items_, index_add(index_multiply(integer(parts_), group_), part));
}

Expr SlotInspector::lane() const {
  Expr lane = integer(0);
  for (const Lane& each : layout_.lanes) {
    const isl::pw_aff offset = layout_.offset(each, layout_.values);
    lane = index_add(index_multiply(lane, each.extent), groups_.value_in_group(offset));
  }
  return lane;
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
              step_.take_zeros(first_entries_, index_add(reference(group_count_), 1))});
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

Stmt SlotInspector::with_room(const Expr& size,
                              const std::function<Stmt(const Expr&, const Variable&)>& work) const {
  const Variable room = make_variable("room", group_type());
  const Variable keys = make_variable("keys", pointer_to(index_type()));
  const Expr own = unary("&", reference(room));
  const Stmt code =
      block({declare(keys, verbatim("$0.keys_", keys->type, {reference(room)})), work(own, keys)});
  return groups_.for_each(
      if_then(step_.call(group_routines(), "floe_open", int_type(), {own, size}), code),
      {true, declare(room, constant("{0}", room->type)), run(group_routines(), "floe_close", {own})});
}

Stmt SlotInspector::with_keys(const Expr& key, const Expr& is_skipped,
                              const std::function<Expr(const Expr&, const Expr&)>& routine) const {
  const Expr count = index_subtract(at(first_entries_, index_add(group_, 1)), at(first_entries_, group_));
  return with_room(
      is_skipped ? conditional(is_skipped, integer(0), count) : count,
      [&](const Expr& room, const Variable& keys) {
        const Variable next = index_variable("entry");
        return block({declare(next, integer(0)),
                      groups_.for_each_entry(block({set(at(keys, reference(next)), key), increment(next)})),
                      evaluate(routine(room, reference(next)))});
      });
}

Stmt SlotInspector::count_items() const {
  return set(item_count_, step_.call(counting_routines(), "floe_accumulate", int_type(),
                                     {reference(first_items_), segment_count()}));
}

void SlotInspector::make_lists() {
  const Variable found = step_.pointer(stem_ + "_found", int_type());
  slots_ = step_.pointer(stem_ + "_slot", int_type());
  first_slots_ = first_entries_;
  lists_ = step_.pointer(stem_ + "_list", int_type());
  keys_ = step_.array(stem_ + "_key", int_type());
  step_.then({step_.take(slots_, reference(entry_count_)),
              step_.take(found, index_multiply(integer(2), reference(entry_count_)))});
  const Stmt sort = with_keys(key(), nullptr, [&](const Expr& room, const Expr& count) {
    const Expr first = at(first_entries_, group_);
    return assign("=", first_item(1),
                  step_.call(listing_routines(), "floe_list", int_type(),
                             {room, count, address_of(slots_, first),
                              address_of(found, index_multiply(integer(2), first))}));
  });
  step_.then({sort, count_items(), step_.take(keys_->root, reference(item_count_)),
              step_.take(lists_, index_add(reference(item_count_), 1))});
  step_.then({run(listing_routines(), "floe_join_lists",
                  {reference(found), reference(first_entries_), reference(first_items_),
                   reference(group_count_), reference(keys_->root), reference(lists_)}),
              step_.drop(found)});
}

void SlotInspector::stack_rows() {
  const Expr lanes = layout_.lane_count();
  step_.then({with_room(lanes, [&](const Expr&, const Variable& lengths) {
    return block(
        {evaluate(verbatim("__builtin_memset($0, 0, $1 * sizeof(long))", lengths->type,
                           {reference(lengths), lanes})),
         groups_.for_each_entry(set(at(lengths, lane()), index_add(layout_.position, 1))),
         evaluate(step_.call(packing_routines(), "floe_stack", void_type(),
                             {reference(lengths), lanes, unary("&", first_item(1)), integer(parts_)}))});
  })});
}

void SlotInspector::pack_by_key(const Expr& spare) {
  slots_ = step_.pointer(stem_ + "_slot", int_type());
  first_slots_ = step_.pointer(stem_ + "_pattern", int_type());
  step_.then(
      {step_.take(slots_, reference(entry_count_)), step_.take_zeros(first_slots_, reference(group_count_))});
  const auto type = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Record, .name = "floe_packing", .helper = packing_routines()});
  const Variable packing = make_variable("packing", type);
  const Expr both = index_add(index_multiply(integer(std::int64_t{1} << 32), step_.checked(key())), lane());
  // A sample of the groups goes first, so that a matrix which does not suit the format costs little.
  const Expr pass = reference(index_variable("pass"));
  const Expr is_sample = index_binary("==", pass, integer(0));
  const Expr is_skipped =
      binary("&&", is_sample,
             index_binary("!=", index_binary("%", group_, integer(kSampleGap)), integer(kSampleGap / 2)));
  const Stmt pack = with_keys(both, is_skipped, [&](const Expr& room, const Expr& count) {
    return assign("=", at(first_slots_, group_),
                  step_.call(packing_routines(), "floe_pack", int_type(),
                             {unary("&", reference(packing)), room, count, unary("&", first_item(1))}));
  });
  const Expr share = conditional(
      is_sample, index_add(index_binary("/", spare, integer(kSampleGap)), kFreePadding / 4), spare);
  const Stmt start = declare(
      packing, verbatim("{$0, $1, $2, $3, $4, 0}", type,
                        {reference(slots_), integer(parts_), is_sample, layout_.lane_count(), share}));
  const Expr is_small = index_binary("<", reference(group_count_), integer(4 * kSampleGap));
  step_.then({range(pass->variable, is_small, integer(2), 1, block({start, pack}))});
}

void SlotInspector::make_blocks(std::int64_t most_fill) {
  const Expr spare = index_add(
      index_binary("/", index_multiply(integer(most_fill - 100), reference(entry_count_)), integer(100)),
      kFreePadding);
  layout_.is_stacked ? stack_rows() : pack_by_key(spare);
  step_.then(
      {count_items(), evaluate(step_.call(packing_routines(), "floe_check_padding", int_type(),
                                          {index_subtract(slot_count(), reference(entry_count_)), spare}))});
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

Array SlotInspector::copy_of(const Expr& value, const std::string& source, bool is_index) {
  auto copy = std::ranges::find_if(copies_, [&](const Copy& other) { return equal(other.value, value); });
  if (copy == copies_.end())
    copy =
        copies_.insert(copy, {slot_array(identifier_from(source) + "_packed", value->type), value, source});
  const auto was_index = [&](const SlotArray& earlier) {
    return earlier.is_index && earlier.array->root == root_variable(value);
  };
  copy->is_index =
      copy->is_index || is_index || std::ranges::any_of(step_.inspector().slot_arrays, was_index);
  return copy->array;
}

Array SlotInspector::copy_of_counter(const Variable& counter) {
  return copy_of(step_.checked(reference(counter)), counter->name, true);
}

std::pair<Variable, Variable> SlotInspector::sampled_range(const Variable& counter) {
  auto& [least, greatest] = range_;
  if (least) return range_;
  least = step_.count(counter->name + "_least", index_type());
  greatest = step_.count(counter->name + "_greatest", index_type());
  // The first and the last rows of a band have its extremes.
  const Expr is_sampled =
      binary("||", index_binary("==", index_binary("%", group_, integer(kSampleGap)), integer(0)),
             index_binary(">=", group_, index_add(reference(group_count_), -2)));
  const Stmt note = block({set(least, index_min(reference(least), reference(counter))),
                           raise_to(reference(greatest), reference(counter))});
  step_.then({set(least, integer(INT64_MAX)), set(greatest, integer(-INT64_MAX)),
              groups_.for_each(if_then(is_sampled, groups_.for_each_entry(note)))});
  return range_;
}

Stmt SlotInspector::padding(const Array& array) const {
  if (!presence_) return nullptr;
  return run(packing_routines(), "floe_pad",
             {reference(array->root), integer(array->element->type->bytes), reference(presence_->root),
              first_item(parts_ - 1), first_item(parts_), layout_.lane_count()});
}

SlotInspector::Walk SlotInspector::walk() const {
  const Variable next = index_variable("entry");
  const Variable slot = make_variable("slot", with_const(index_type(), true));
  const Variable base = make_variable("base", with_const(index_type(), true));
  const Expr lanes = layout_.lane_count();
  Expr place = slots_ ? at(slots_, reference(next)) : reference(next);
  if (layout_.is_stacked) place = index_add(index_multiply(lanes, layout_.position), lane());
  const Expr first =
      layout_.form == Form::Blocks ? index_multiply(lanes, first_item(0)) : at(first_entries_, group_);
  const Stmt start =
      block({declare(base, first), declare(next, slots_ ? at(first_slots_, group_) : integer(0))});
  const Expr goes_on = unary("!", obstacle_in(step_.memory()));
  return [=, groups = groups_](const std::function<Stmt(const Expr&)>& each, const Stmt& after_group) {
    const Stmt entry =
        block({declare(slot, index_add(reference(base), place)), each(reference(slot)), increment(next)});
    return groups.for_each(if_then(goes_on, block({start, groups.for_each_entry(entry), after_group})),
                           {.is_parallel = true});
  };
}

void SlotInspector::copy_pattern(const Slots& slots) {
  std::vector<Stmt> arrays;
  std::vector<Stmt> pads;
  for (const Copy& copy : copies_) {
    if (!copy.is_index) continue;
    arrays.push_back(step_.take(copy.array->root, slot_count()));
    pads.push_back(padding(copy.array));
    step_.inspector().slot_arrays.push_back({copy.array, slots, true});
  }
  const bool has_keys = keys_ && layout_.form == Form::Blocks;
  if (presence_) arrays.push_back(step_.take_zeros(presence_->root, slot_count()));
  if (has_keys) arrays.push_back(step_.take(keys_->root, reference(item_count_)));
  if (arrays.empty()) return;
  const auto stores = [&](const Expr& slot) {
    std::vector<Stmt> code;
    for (const Copy& copy : copies_)
      if (copy.is_index) code.push_back(set(at(copy.array->root, slot), copy.value));
    if (presence_) code.push_back(set(at(presence_->root, slot), integer(1)));
    if (has_keys)
      code.push_back(set(at(keys_->root, index_binary("/", slot, slots.lanes)), cast(int_type(), key())));
    return block(code);
  };
  step_.then(arrays);
  step_.then({walk()(stores, block(pads))});
}

void SlotInspector::copy_values(const Copy& copy, const Slots& slots) {
  const Variable& target = copy.array->root;
  const auto store = [&](const Expr& slot) { return set(at(target, slot), copy.value); };
  InspectorStep step{step_.step().within, fmt::format("Copy {}.", copy.source)};
  step.parts = {block({step_.take(target, slot_count())}), block({walk()(store, padding(copy.array))})};
  step.update = block({walk()(store, nullptr)});
  step.copied = target;
  step_.inspector().steps.push_back(std::move(step));
  step_.inspector().values.push_back(copy.value);
  const auto for_each_entry = [walk = walk(), value = copy.value](const auto& each) {
    return walk([&](const Expr& slot) { return each(slot, value); }, nullptr);
  };
  step_.inspector().slot_arrays.push_back({copy.array, slots, false, for_each_entry});
}

void SlotInspector::finish() {
  const Variable& starts = first_items_ ? first_items_ : first_entries_;
  const Slots slots{lists_ ? lists_ : starts, lists_ ? reference(item_count_) : segment_count(),
                    layout_.lane_count()};
  copy_pattern(slots);
  for (const Copy& copy : copies_)
    if (!copy.is_index) copy_values(copy, slots);
}

}  // namespace floe
