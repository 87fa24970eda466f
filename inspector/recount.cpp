#include "inspector/recount.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "inspector/loads.h"
#include "polyhedral/dependences.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

isl::map output(const isl::map& map, int position) {
  return map.apply_range(tuple_map(range_rank(map), {coordinate(range_rank(map), position)}));
}

/// Calls `action` with the pairs of instances at which two statements conflict in the array.
void for_each_conflict(const Kernel& kernel, const Array& array, const Statement& a, const Statement& b,
                       const std::function<void(const isl::map&)>& action) {
  for (const Access& from : a.accesses) {
    for (const Access& to : b.accesses) {
      if (from.array != array || to.array != array || !(from.writes || to.writes)) continue;
      if (const auto pairs = conflicts(kernel, from, to))
        action(pairs->intersect_domain(a.domain).intersect_range(b.domain));
    }
  }
}

/// A temporary like `array`, whose copies have `rank` subscripts.
Array with_copies(Kernel& kernel, const Array& array, int rank) {
  ArrayNode node = *array;
  node.id = node.storage = kernel.new_id();
  node.expanded_rank = rank;
  node.subscripts.erase(node.subscripts.begin(), node.subscripts.begin() + array->expanded_rank);
  for (int k = 0; k < rank; ++k)
    node.subscripts.insert(node.subscripts.begin(), make_variable("s", index_type()));
  return kernel.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(node)));
}

}  // namespace

bool is_kept_apart(const Kernel& kernel, const Array& array, const std::vector<Placement>& statements,
                   const std::function<isl::map(const Statement&)>& position) {
  std::optional<bool> is_apart;
  for (const Placement& a : statements) {
    for (const Placement& b : statements) {
      for_each_conflict(kernel, array, *a.statement, *b.statement, [&](const isl::map& pairs) {
        is_apart = is_apart.value_or(true) &&
                   pairs.is_subset(position(*a.statement).apply_range(position(*b.statement).reverse()));
      });
    }
  }
  return array->has_storage() && is_apart.value_or(false);
}

Recounter::Recounter(Kernel& kernel, int loop, std::vector<Variable> identity)
    : kernel_(kernel), identity_(std::move(identity)) {
  const std::vector<Placement> inside = placements_in(kernel, loop);
  for (const Placement& place : inside)
    for (const Access& access : place.statement->accesses)
      if (!std::ranges::contains(arrays_, access.array)) arrays_.push_back(access.array);
  for (const Array& array : arrays_) study(array, inside, placements(kernel.body));
}

void Recounter::study(const Array& array, const std::vector<Placement>& inside,
                      const std::vector<Placement>& all) {
  const auto identity_of = [&](const Statement& own) {
    return selection_of(own, positions_of(own, identity_));
  };
  if (!is_kept_apart(kernel_, array, inside, identity_of)) return;
  private_[array] = nullptr;
  if (array->kind != ArrayKind::Temporary) return;
  bool is_local = true;
  isl::map copies = isl::map::empty(all_pairs(static_cast<int>(identity_.size()), array->rank()).space());
  for (const Placement& place : inside) {
    const Statement& own = *place.statement;
    for (const Placement& other : all)
      if (!std::ranges::contains(inside, other.statement, &Placement::statement))
        for_each_conflict(kernel_, array, own, *other.statement,
                          [&](const isl::map& pairs) { is_local = is_local && pairs.is_empty(); });
    for (const Access& access : own.accesses)
      if (access.array == array)
        copies =
            copies.unite(identity_of(own).intersect_domain(own.domain).reverse().apply_range(access.cells));
  }
  if (!is_local) return;
  std::vector<bool>& is_fixed = local_[array];
  for (int k = 0; k < array->expanded_rank; ++k) is_fixed.push_back(output(copies, k).is_single_valued());
}

void Recounter::move(Statement& statement, const NewSpace& space) {
  const Statement old = statement;
  const std::vector<Placement> all = placements(kernel_.body);
  // Pieces that share an identity share their space.
  if (std::ranges::count(all, old.id, [](const Placement& place) { return place.statement->id; }) > 1)
    statement.id = kernel_.new_id();
  if (!space.reached.is_subset(old.domain)) {
    const Expr test = test_expr(old.domain, space.reached, names_of(kernel_.parameters), old.counters);
    statement.body = if_then(test, statement.body);
    statement.guards.push_back({0, 0, true});
  }
  // What a test says of the old counters, it does not say of the new.
  for (Guard& guard : statement.guards)
    if (guard.is_test) guard = {kernel_.new_id(), static_cast<int>(space.counters.size()), true};
  statement.counters = space.counters;
  statement.domain = space.origin.domain().coalesce();
  const isl::map identity = selection_of(statement, space.identity);
  for (Access& access : statement.accesses) {
    if (access.array->kind == ArrayKind::Temporary) {
      move_temporary(old, access, space, identity);
    } else {
      access.cells = space.origin.apply_range(access.cells).coalesce();
    }
    if (access.offsets) access.offsets = space.origin.apply_range(*access.offsets);
    for (Separation& known : access.separations)
      known.position = space.origin.apply_range(known.position).coalesce();
    if (access.is_affine && access.cells.is_single_valued()) continue;
    access.is_affine = access.surely_writes = false;
    if (const auto found = private_.find(access.array); found != private_.end()) {
      if (!found->second)
        found->second = std::make_shared<const isl::map>(all_tuples(range_rank(identity)).identity());
      access.separations.push_back({found->second, identity});
    }
  }
}

void Recounter::move_temporary(const Statement& old, Access& access, const NewSpace& space,
                               const isl::map& identity) {
  const Array array = access.array;
  const isl::map before = access.cells;
  access.cells = space.origin.apply_range(before).coalesce();
  const int own_rank = array->rank() - array->expanded_rank;
  if (const auto local = local_.find(array); local != local_.end()) {
    for (int k = array->expanded_rank; k-- > 0;)
      if (local->second[k]) access.cells = without_outputs(access.cells, k, 1);
    access.cells = side_by_side(identity, access.cells);
    if (!without_outputs(access.cells, range_rank(access.cells) - own_rank, own_rank).is_single_valued())
      throw Refusal(fmt::format("Floe cannot tell which copy of {} is meant here", array->name),
                    access.location);
    Array& successor = successors_[array];
    if (!successor)
      arrays_.push_back(successor = with_copies(kernel_, array, range_rank(access.cells) - own_rank));
    access.array = successor;
    access.lvalue = without_chosen_copy(access.lvalue, array);
    access.separations.clear();
    return;
  }
  if (!access.lvalue || chosen_copy(access.lvalue, array, 0) ||
      without_outputs(access.cells, array->expanded_rank, own_rank).is_single_valued())
    return;
  std::vector<Expr> subscripts;
  for (int k = 0; k < array->expanded_rank; ++k)
    subscripts.push_back(
        value_expr(output(before, k).as_pw_multi_aff().at(0), names_of(kernel_.parameters), old.counters));
  access.lvalue = with_chosen_copy(access.lvalue, array, std::move(subscripts));
}

void Recounter::finish() { derive_dependences(kernel_, arrays_); }

Expr read_inspected(const Kernel& kernel, Statement& statement, const Array& array,
                    const std::vector<isl::pw_aff>& subscripts) {
  std::vector<Expr> values;
  for (const isl::pw_aff& function : subscripts)
    values.push_back(
        value_expr(function.gist(statement.domain), names_of(kernel.parameters), statement.counters));
  return read_inspected(statement, array, values, tuple_map(rank_of(statement.domain), subscripts));
}

Expr read_inspected(Statement& statement, const Array& array, const std::vector<Expr>& subscripts,
                    const isl::map& cells) {
  Expr element = array->element;
  for (std::size_t k = 0; k < subscripts.size(); ++k)
    element = substitute_index(element, array->subscripts[k], subscripts[k]);
  ExprNode lvalue = *element;
  lvalue.is_speculable = true;
  statement.accesses.push_back({.array = array,
                                .lvalue = make_expr(std::move(lvalue)),
                                .cells = cells.intersect_domain(statement.domain),
                                .text = to_c(spelt_out(statement, element)),
                                .reads = true,
                                .is_affine = cells.is_single_valued()});
  return node_of(statement, statement.accesses.back());
}

void edit_code(Statement& statement, const ExprRewriter& rewriter) {
  statement.body = map_exprs(statement.body, rewriter);
  for (Access& access : statement.accesses)
    if (access.lvalue) access.lvalue = rewriter(access.lvalue);
}

void replace_counter(Statement& statement, const Variable& counter, const Expr& value) {
  edit_code(statement,
            [&](const Expr& expr) { return substitute_index(expr, counter, simplify_index(value)); });
}

void replace_access(Statement& statement, std::int64_t number, const Expr& value) {
  edit_code(statement, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      return part->kind == ExprKind::Access && part->value == number ? value : part;
    });
  });
}

void simplify_subscripts(Statement& statement) {
  const auto is_cast = [](const Expr& part) { return index_within(part) != nullptr; };
  const auto simplified = [&](const Expr& part) {
    // A temporary's chosen copy has its subscripts in text.
    if (part->kind != ExprKind::Index && part->kind != ExprKind::Verbatim) return part;
    std::vector<Expr> operands = part->operands;
    for (Expr& subscript : operands | std::views::drop(1))
      if (contains(subscript, is_cast)) subscript = subscript_index(subscript, false);
    return with_operands(part, std::move(operands));
  };
  for (Access& access : statement.accesses)
    if (access.lvalue) access.lvalue = rewrite(access.lvalue, simplified);
}

void prune_accesses(Statement& statement) {
  std::set<std::int64_t> used;
  const ExprVisitor use = [&](const Expr& part) {
    if (part->kind == ExprKind::Access && used.insert(part->value).second)
      floe::visit(statement.accesses[part->value].lvalue, use);
  };
  visit_exprs(statement.body, use);
  std::map<std::int64_t, std::int64_t> numbers;
  std::vector<Access> kept;
  for (std::int64_t k = 0; k < std::ssize(statement.accesses); ++k) {
    // The pointers on the way to an element have accesses, but no nodes.
    const Access& access = statement.accesses[k];
    const auto leads_on = [&](std::int64_t other) {
      const Expr& lvalue = statement.accesses[other].lvalue;
      return contains(lvalue, [&](const Expr& part) { return part != lvalue && equal(part, access.lvalue); });
    };
    if (access.lvalue && !used.contains(k) && std::ranges::none_of(used, leads_on)) continue;
    numbers[k] = std::ssize(kept);
    kept.push_back(access);
  }
  statement.accesses = std::move(kept);
  edit_code(statement, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      if (part->kind != ExprKind::Access) return part;
      ExprNode node = *part;
      node.value = numbers.at(part->value);
      return make_expr(std::move(node));
    });
  });
}

}  // namespace floe
