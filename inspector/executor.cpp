// A statement's new counters are the values of the loops that remain around it. The key of its item, which
// the inspector has stored, is carried as one more coordinate until the old counters have been expressed.
#include "inspector/executor.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "inspector/empty_slots.h"
#include "inspector/loads.h"
#include "inspector/recount.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

bool stays(const Layout& layout, int depth) {
  if (depth > layout.innermost()) return true;
  if (layout.form == Form::Blocks) return layout.parts[depth] != Part::Gone;
  if (depth == layout.innermost()) return true;
  return layout.parts[depth] != Part::Gone &&
         (layout.parts[depth] != Part::Key || layout.form == Form::Lists);
}

/// Whether the loop comes to count items or slots.
bool counts_positions(const Layout& layout, int depth) {
  return layout.form == Form::Blocks
             ? depth == layout.key_depth
             : depth == layout.innermost() || (layout.form == Form::Lists && depth == layout.key_depth);
}

/// What the statements of a nest read entry by entry, and surely do.
class EntryLoads {
 public:
  EntryLoads(const Kernel& kernel, const Layout& layout, const std::vector<Placement>& inside)
      : kernel_(kernel) {
    for (const Bound& bound : layout.entries.bounds)
      if (bound.kind != Bound::Kind::Value) ragged_.insert(bound.counter);
    for (const Bound& bound : layout.entries.bounds)
      if (bound.kind == Bound::Kind::Value) add_positions(bound.value);
    for (const Placement& place : inside) {
      const Statement& statement = *place.statement;
      const Positions counters = positions_of(statement, layout.entries.counters);
      if (layout.entries.points.is_subset(Entries::of(kernel, place, counters).points)) sure_.add(statement);
      for (const Access& access : statement.accesses)
        if (is_subscript(statement, access)) add_positions(spelt_out(statement, access.lvalue));
    }
    counters_ = layout.entries.counters;
  }

  /// The matrix is copied, but not a vector that a row's counter runs along, as in a band or a skyline.
  [[nodiscard]] bool belongs_to_entry(const Statement& statement, const Access& access,
                                      const std::set<Variable>& lost) const {
    if (!access.lvalue || !is_arithmetic(access.lvalue->type)) return false;
    const Expr node = node_of(statement, access);
    const Expr load = spelt_out(statement, node);
    std::vector<Variable> used = statement.counters;
    std::erase_if(used, [&](const Variable& counter) { return !mentions(load, counter); });
    const auto is_entry = [&](const Variable& counter) { return std::ranges::contains(counters_, counter); };
    const auto is_followed = [&](const Variable& counter) {
      return lost.contains(counter) && (access.array->kind == ArrayKind::Inspected ||
                                        (ragged_.contains(counter) && follows(access, counter) &&
                                         is_laid_out_by_entry(load, used.size(), counter)));
    };
    return std::ranges::all_of(used, is_entry) && std::ranges::any_of(used, is_followed) &&
           is_known_early(kernel_, statement, node) && sure_.cover(statement, node);
  }

  [[nodiscard]] const SureLoads& sure() const { return sure_; }

 private:
  void add_positions(const Expr& index) {
    floe::visit(index, [&](const Expr& part) {
      if (part->kind == ExprKind::Index) positions_.push_back(part->operands[1]);
    });
  }

  /// Whether it has a subscript for the row beside the counter's, or lies as an array of indices does.
  [[nodiscard]] bool is_laid_out_by_entry(const Expr& load, std::size_t counters,
                                          const Variable& counter) const {
    const auto is_row = [&](const Expr& part) {
      return part->kind == ExprKind::Index && counters > 1 && mentions(part->operands[1], counter) &&
             std::ranges::any_of(counters_,
                                 [&](const Variable& row) { return mentions(part->operands[0], row); });
    };
    return contains(load, is_row) || std::ranges::any_of(positions_, [&](const Expr& position) {
             const auto is_there = [&](const Expr& part) {
               return part->kind == ExprKind::Index && equal(part->operands[1], position);
             };
             return index_coefficient(position, counter).value_or(0) != 0 &&
                    (counters == 1 || contains(load, is_there));
           });
  }

  const Kernel& kernel_;
  std::vector<Variable> counters_;
  std::set<Variable> ragged_;
  std::vector<Expr> positions_;  ///< The subscripts of the arrays of indices.
  SureLoads sure_;
};

/// What all statements of one part of the executor share.
struct Shared {
  Kernel& kernel;
  const Layout& layout;
  SlotInspector& slots;
  Recounter& recounter;
  const EntryLoads& loads;
  int part = 0;
  std::map<const Loop*, Variable> counters = {};
  std::vector<Guard> guards = {};
};

class StatementMover {
 public:
  StatementMover(Shared& shared, const Placement& place)
      : shared_(shared),
        layout_(shared.layout),
        old_(*place.statement),
        statement_(old_),
        loops_(place.loops) {
    for (int depth = 0; depth < std::ssize(loops_); ++depth) {
      position_.push_back(stays(layout_, depth) ? rank_++ : -1);
      if (position_.back() >= 0) counters_.push_back(shared.counters.at(loops_[depth]));
    }
  }

  Statement move() {
    const NewSpace space = new_space();
    const std::vector<Copied> copied = plan_copies();
    shared_.recounter.move(statement_, space);
    statement_.transform = coordinates(rank_, 0, rank_);
    statement_.bounds = new_bounds();
    statement_.guards.append_range(shared_.guards);
    for (const auto& [number, array] : copied) replace_access(statement_, number, read_slot(array));
    for (int k = 0; k < std::ssize(old_.counters); ++k)
      if (is_used(old_.counters[k])) replace_counter(statement_, old_.counters[k], old_counter(k));
    if (is_padded()) skip_empty_slots(statement_, empty_slots());
    prune_accesses(statement_);
    return statement_;
  }

 private:
  using Copied = std::pair<std::int64_t, Array>;

  [[nodiscard]] bool is_padded() const {
    return !layout_.lanes.empty() && shared_.part + 1 == shared_.slots.parts();
  }
  [[nodiscard]] bool has_key() const { return layout_.form != Form::Sequence && !layout_.position; }
  [[nodiscard]] int slot_position() const {
    return position_[layout_.form == Form::Blocks ? layout_.key_depth : layout_.innermost()];
  }
  [[nodiscard]] const Lane* moving_lane(int depth) const {
    const auto lane = std::ranges::find(layout_.lanes, depth, &Lane::depth);
    return lane != layout_.lanes.end() && lane->moves_with_key ? &*lane : nullptr;
  }

  /// { old instance -> (new counters, key) }, for every instance of the loops' ranges.
  [[nodiscard]] isl::map to_new() const {
    const int rank = rank_of(old_.domain);
    isl::map map = all_pairs(rank, 0);
    for (int depth = 0; depth < std::ssize(loops_); ++depth) {
      if (position_[depth] < 0) continue;
      const Lane* lane = moving_lane(depth);
      const isl::pw_aff value = lane ? layout_.offset(*lane, old_.transform) : old_.transform[depth];
      map = side_by_side(map, counts_positions(layout_, depth) ? all_pairs(rank, 1) : value.as_map());
    }
    return side_by_side(map, has_key() ? old_.transform[layout_.key_depth].as_map() : all_pairs(rank, 1));
  }

  NewSpace new_space() {
    const isl::map all = to_new();
    const isl::map keyless = without_outputs(all, rank_, 1);
    isl::set domain = old_.domain.apply(keyless);
    if (const Variable& count = shared_.slots.entry_count(); is_one_sequence()) {
      const isl::pw_aff slot = coordinate(rank_, slot_position());
      domain = domain.intersect(slot.ge_set(constant_function(rank_, 0)))
                   .intersect(slot.lt_set(parameter_function(rank_, count->name)));
    }
    const isl::map entry = selection_of(old_, positions_of(old_, layout_.entries.counters));
    const isl::set reached =
        keyless.intersect_range(domain).domain().intersect(layout_.entries.points.apply(entry.reverse()));
    to_old_ = all.intersect_domain(reached).reverse().coalesce();
    for (int k = 0; k < std::ssize(old_.counters); ++k)
      if (!without_key(counter_map(k)).is_single_valued()) lost_.insert(old_.counters[k]);
    NewSpace space{
        counters_, keyless.intersect_domain(old_.domain).intersect_range(domain).reverse(), reached, {}};
    for (int depth = 0; depth <= layout_.innermost(); ++depth)
      if (position_[depth] >= 0 && layout_.parts[depth] != Part::Free)
        space.identity.push_back(position_[depth]);
    return space;
  }

  [[nodiscard]] bool is_one_sequence() const {
    return layout_.form == Form::Sequence && layout_.depths(Part::Group).empty();
  }
  [[nodiscard]] isl::map counter_map(int counter) const {
    return to_old_.apply_range(selection_of(old_, {counter}));
  }
  [[nodiscard]] isl::map without_key(const isl::map& map) const {
    return without_outputs(map.reverse(), rank_, 1).reverse();
  }

  [[nodiscard]] Expr expression(const isl::map& function, const std::vector<Variable>& arguments) const {
    return value_expr(function.as_pw_multi_aff().at(0).gist(function.domain()),
                      names_of(shared_.kernel.parameters), arguments);
  }

  std::vector<Copied> plan_copies() {
    std::vector<Copied> copied;
    for (const Access& access : old_.accesses) {
      if (!shared_.loads.belongs_to_entry(old_, access, lost_)) continue;
      copied.emplace_back(&access - old_.accesses.data(),
                          shared_.slots.copy_of(spelt_out(old_, access.lvalue), access.array->name,
                                                is_subscript(old_, access)));
    }
    return copied;
  }

  [[nodiscard]] isl::pw_aff lane_offset(const Lane& lane) const {
    std::vector<isl::pw_aff> values;
    for (const int position : position_)
      values.push_back(position < 0 ? constant_function(rank_, 0) : coordinate(rank_, position));
    return lane.moves_with_key ? values[lane.depth] : layout_.offset(lane, values);
  }

  Expr read_slot(const Array& array) {
    std::vector<isl::pw_aff> subscripts{coordinate(rank_, slot_position())};
    for (const Lane& lane : layout_.lanes) subscripts.push_back(lane_offset(lane));
    return read_inspected(shared_.kernel, statement_, array, subscripts);
  }

  [[nodiscard]] bool is_used(const Variable& counter) const {
    Statement pruned = statement_;
    prune_accesses(pruned);
    return mentions(pruned.body, counter) || std::ranges::any_of(pruned.accesses, [&](const Access& access) {
             return mentions(access.lvalue, counter);
           });
  }

  Expr old_counter(int counter) {
    const Variable& old = old_.counters[counter];
    const isl::map value = counter_map(counter);
    if (!lost_.contains(old)) return expression(without_key(value), counters_);
    if (!value.is_single_valued()) {
      if (!std::ranges::contains(layout_.entries.counters, old))
        throw Refusal(
            fmt::format("the loops around {} do not tell its counter {}", label_of(old_), old->name));
      return read_slot(shared_.slots.copy_of_counter(old));
    }
    std::vector<Variable> arguments = counters_;
    arguments.push_back(make_variable("key", index_type()));
    const Expr key = read_inspected(shared_.kernel, statement_, shared_.slots.keys(),
                                    {coordinate(rank_, position_[layout_.key_depth])});
    const Expr direction = integer(loops_[layout_.key_depth]->is_descending ? -1 : 1);
    return substitute_index(expression(value, arguments), arguments.back(), index_multiply(direction, key));
  }

  /// The bounds of the loops outside the compacted one, then those of the items and the slots.
  [[nodiscard]] std::vector<Bound> new_bounds() const {
    std::vector<Bound> bounds;
    for (Bound bound : old_.bounds) {
      const int counter = positions_of(old_, {bound.counter})[0];
      const isl::map outer =
          loop_values(old_, layout_.key_depth).reverse().apply_range(selection_of(old_, {counter}));
      if (!outer.is_single_valued()) continue;
      bound.counter = expression(without_key(counter_map(counter)), counters_)->variable;
      for (int k = 0; k < std::ssize(old_.counters); ++k) {
        if (!mentions(bound.value, old_.counters[k])) continue;
        if (lost_.contains(old_.counters[k])) bound.counter = nullptr;
        if (bound.counter)
          bound.value = substitute_index(bound.value, old_.counters[k],
                                         expression(without_key(counter_map(k)), counters_));
      }
      if (!bound.counter)
        throw Refusal(fmt::format("the loop over {} is not where its bounds are known; compact it first",
                                  old_.counters[counter]->name));
      bounds.push_back(bound);
    }
    const auto add = [&](int position, const Expr& first, const Expr& end) {
      bounds.push_back({counters_[position], Bound::Kind::First, simplify_index(first)});
      bounds.push_back({counters_[position], Bound::Kind::End, simplify_index(end)});
    };
    std::vector<Expr> group;
    for (const int depth : layout_.depths(Part::Group))
      group.push_back(reference(counters_[position_[depth]]));
    const int item = layout_.form == Form::Sequence ? slot_position() : position_[layout_.key_depth];
    if (!is_one_sequence())
      add(item, shared_.slots.start_of(group, shared_.part), shared_.slots.start_of(group, shared_.part + 1));
    if (const Expr own = reference(counters_[item]); layout_.form == Form::Lists)
      add(slot_position(), shared_.slots.start_of_list(own), shared_.slots.start_of_list(index_add(own, 1)));
    return bounds;
  }

  EmptySlots empty_slots() {
    EmptySlots slots{read_slot(shared_.slots.presence()), {}};
    for (const Lane& lane : layout_.lanes) slots.lanes.push_back(counters_[position_[lane.depth]]);
    const auto dense = std::ranges::find(old_.bounds, Bound::Kind::Value, &Bound::kind);
    for (const Access& access : old_.accesses) {
      if (!access.lvalue || access.writes || access.array->kind == ArrayKind::Temporary ||
          !shared_.loads.sure().cover(old_, node_of(old_, access)))
        continue;
      slots.sure.insert(&access - old_.accesses.data());
      if (dense != old_.bounds.end() && runs_along(access, dense->counter))
        slots.dense.insert(&access - old_.accesses.data());
    }
    if (!slots.dense.empty()) slots.is_inside = lies_between_entries(dense->counter);
    if (!slots.is_inside) slots.dense.clear();
    return slots;
  }

  /// Whether the counter alone, of the entries', moves the address, and no thread stores there meanwhile.
  [[nodiscard]] bool runs_along(const Access& access, const Variable& dense) const {
    const Expr load = spelt_out(old_, access.lvalue);
    const auto is_other = [&](const Variable& counter) {
      return counter != dense && mentions(load, counter);
    };
    const auto stores_to_it = [&](const Placement& place) {
      return std::ranges::any_of(place.statement->accesses, [&](const Access& other) {
        return other.writes && other.array == access.array;
      });
    };
    const auto rows = std::ranges::find_if(layout_.parts, [](Part part) { return part != Part::Free; });
    return follows(access, dense) && access.array->row_rank == 0 &&
           !has_alias(shared_.kernel, access.array) && equal(load, access.lvalue) &&
           std::ranges::none_of(layout_.entries.counters, is_other) &&
           std::ranges::none_of(placements_in(shared_.kernel, layout_.path[rows - layout_.parts.begin()]->id),
                                stores_to_it);
  }

  /// Null unless the counter is linear in the lanes.
  Expr lies_between_entries(const Variable& dense) {
    const int counter = positions_of(old_, {dense})[0];
    if (!counter_map(counter).is_single_valued()) return nullptr;
    Expr least = old_counter(counter);
    Expr greatest = least;
    for (const Lane& lane : layout_.lanes) {
      const Variable& own = counters_[position_[lane.depth]];
      const auto factor = index_coefficient(least, own);
      if (!factor) return nullptr;
      const Expr first =
          index_subtract(reference(own), value_expr(lane_offset(lane).gist(statement_.domain),
                                                    names_of(shared_.kernel.parameters), counters_));
      const Expr last = index_add(first, index_add(lane.extent, -1));
      least = substitute_index(least, own, *factor > 0 ? first : last);
      greatest = substitute_index(greatest, own, *factor > 0 ? last : first);
    }
    const auto [low, high] = shared_.slots.sampled_range(dense);
    return binary("&&", index_binary(">=", least, reference(low)),
                  index_binary("<=", greatest, reference(high)));
  }

  Shared& shared_;
  const Layout& layout_;
  const Statement& old_;
  Statement statement_;
  LoopPath loops_;
  std::vector<int> position_;  ///< Of each old loop's counter; -1 if the loop goes.
  int rank_ = 0;
  std::vector<Variable> counters_;
  isl::map to_old_ = all_pairs(0, 0);  ///< From (new counters, key).
  std::set<Variable> lost_;            ///< The old counters that the new do not tell without the inspector.
};

class ExecutorBuilder {
 public:
  ExecutorBuilder(Shared shared, const std::string& name)
      : shared_(std::move(shared)), layout_(shared_.layout), name_(name) {
    inside_ = placements_in(shared_.kernel, layout_.path[layout_.key_depth]->id);
    for (const Placement& place : inside_)
      for (const Loop* loop : place.loops)
        shared_.counters.try_emplace(loop, make_variable(name_of(*loop), index_type()));
    int rank = 0;
    for (int depth = 0; depth <= layout_.innermost(); ++depth) rank += stays(layout_, depth) ? 1 : 0;
    if (!layout_.lanes.empty() || !layout_.depths(Part::Group).empty() || layout_.form != Form::Sequence)
      shared_.guards = {{shared_.kernel.new_id(), rank, true}};
  }

  Nodes build() { return rebuilt(*layout_.path[layout_.key_depth], layout_.key_depth); }

 private:
  [[nodiscard]] std::string name_of(const Loop& loop) const {
    return layout_.form == Form::Sequence && &loop == layout_.path.back() ? name_ : loop.name;
  }

  Nodes rebuilt(const Loop& loop, int depth) {
    Nodes body;
    for (const Node& node : loop.body) {
      if (node.loop()) {
        body.append_range(rebuilt(*node.loop(), depth + 1));
        continue;
      }
      Statement moved =
          StatementMover(shared_, *std::ranges::find(inside_, node.statement(), &Placement::statement))
              .move();
      if (shared_.part > 0) moved.id = shared_.kernel.new_id();
      body.emplace_back(std::move(moved));
    }
    if (!stays(layout_, depth)) return body;
    Loop result = without_body(loop);
    if (shared_.slots.parts() > 1) make_piece(shared_.kernel, result);
    if (depth <= layout_.innermost() && counts_positions(layout_, depth))
      count_positions(result, depth);
    else if (depth <= layout_.innermost() && layout_.parts[depth] == Part::Lane)
      result.is_ragged = false;
    result.body = std::move(body);
    return {std::move(result)};
  }

  void count_positions(Loop& loop, int depth) const {
    loop.name = name_of(*layout_.path[depth]);
    loop.is_descending = false;
    loop.marks.stride = 1;
    loop.is_ragged = layout_.form != Form::Sequence || !layout_.depths(Part::Group).empty();
    if (layout_.form == Form::Sequence) loop.lineage.append_range(layout_.path[layout_.key_depth]->lineage);
    if (shared_.slots.parts() > 1)
      loop.meaning = shared_.part == 0 ? "Items with an entry in every slot." : "Items with empty slots.";
  }

  Shared shared_;
  const Layout& layout_;
  const std::string& name_;
  std::vector<Placement> inside_;
};

/// The lists of a group have different keys. So what the groups and the key kept apart, such as `y[k]` in a
/// transposed product, the groups and the item do.
void separate_lists(const Kernel& kernel, const Layout& layout, Nodes& nests) {
  std::vector<int> depths = layout.depths(Part::Group);
  depths.push_back(layout.key_depth);
  const auto position = [&](const Statement& statement) {
    std::vector<isl::pw_aff> values;
    for (const int depth : depths) values.push_back(statement.transform[depth]);
    return tuple_map(rank_of(statement.domain), values);
  };
  const std::vector<Placement> before = placements_in(kernel, layout.path[layout.key_depth]->id);
  const auto same_list =
      std::make_shared<const isl::map>(all_tuples(static_cast<int>(depths.size())).identity());
  for_each_statement(nests, [&](Statement& statement) {
    for (Access& access : statement.accesses)
      if (!access.is_affine && is_kept_apart(kernel, access.array, before, position))
        access.separations.push_back({same_list, position(statement)});
  });
}

}  // namespace

Selection build_executor(Kernel& kernel, const Layout& layout, SlotInspector& slots,
                         const std::string& name) {
  const int piece = layout.path[layout.key_depth]->id;
  Recounter recounter(kernel, piece, layout.entries.counters);
  const EntryLoads loads(kernel, layout, placements_in(kernel, piece));
  Nodes nests;
  for (int part = 0; part < slots.parts(); ++part) {
    recounter.start_part();
    nests.append_range(ExecutorBuilder({kernel, layout, slots, recounter, loads, part}, name).build());
  }
  slots.finish();
  if (layout.form == Form::Lists) separate_lists(kernel, layout, nests);
  Selection made;
  for_each_loop(nests, [&](const LoopPath& path) {
    const Loop* counted = layout.form == Form::Sequence ? layout.path.back() : layout.path[layout.key_depth];
    if (std::ranges::contains(path.back()->lineage, counted->id)) made.push_back(path.back()->id);
  });
  replace_loop(kernel, piece, std::move(nests));
  recounter.finish();
  return made;
}

}  // namespace floe
