#include "polyhedral/extract/values.h"

#include <algorithm>

#include "ast/build.h"

namespace floe {
namespace {

/// Keeps repeated substitution from growing exponentially. Real subscripts have a few dozen nodes.
constexpr int kMostNodes = 400;

/// A copy of floating-point arithmetic might be contracted, and so rounded, differently.
bool is_worth_keeping(const Expr& value) {
  int nodes = 0;
  return !contains(value, [&](const Expr& part) {
    return ++nodes > kMostNodes || part->type->kind == TypeKind::Floating;
  });
}

Expr inline_calls(const Expr& expr) {
  return rewrite(expr, [](const Expr& part) {
    const bool is_wanted = part->kind == ExprKind::Call && part->type->kind != TypeKind::Floating;
    const Expr body = is_wanted ? inlined(part) : nullptr;
    return body && is_worth_keeping(body) ? inline_calls(body) : part;
  });
}

}  // namespace

Assignment assignment_in(const Stmt& stmt) {
  if (stmt->kind == StmtKind::Declare) return {stmt->variable, stmt->value};
  const Expr& store = stmt->value;
  if (!is_store(store) || store->operands[0]->kind != ExprKind::Variable) return {};
  const Expr& target = store->operands[0];
  if (store->text == "=") return {target->variable, store->operands[1]};
  const bool is_step = store->kind != ExprKind::Assign;
  const Expr amount = is_step ? integer(1) : store->operands[1];
  const std::string op = store->text.substr(0, store->text.size() - 1);
  if (target->type->kind == TypeKind::Pointer) return {target->variable, binary(op, target, amount)};
  if (target->type->bytes < int_type()->bytes || !(is_step || same_type(amount->type, target->type)))
    return {};
  return {target->variable, binary(op, target, convert(target->type, amount))};
}

Expr spelt_as(const Type& type, const Expr& value) {
  return cast(type, value->kind == ExprKind::Convert && value->text.empty() ? value->operands[0] : value);
}

Values::Values(Stores& stores, PointerTables& tables) : stores_(&stores), tables_(&tables) {
  for (const auto& [table, members] : tables.all()) {
    for (int k = 0; k < std::ssize(members); ++k) {
      const Variable& variable = members[k]->variable;
      if (variable && (variable->type->kind == TypeKind::Array || stores.is_only_named(variable)))
        known_[variable] = subscript(reference(table), integer(k));
    }
  }
}

Expr Values::resolved(const Expr& expr) const {
  return tables_->with_choices_as_entries(inline_calls(substitute(with_counters(expr), known_)), *stores_);
}

Expr Values::value_of(const Variable& variable) const {
  const auto found = known_.find(variable);
  return found == known_.end() ? nullptr : found->second;
}

void Values::bind_counter(const Variable& source, const Expr& value) { counters_[source] = value; }

void Values::set(const Variable& variable, const Expr& value) {
  known_.erase(variable);
  const Type& type = variable->type;
  const bool is_pointer = type->kind == TypeKind::Pointer;
  if (!value || !(is_integer(type) || is_pointer) || !stores_->is_only_named(variable)) return;
  if (is_pointer && !(value->type->element && same_type(type->element, value->type->element))) return;
  if (!is_worth_keeping(value) || stores_->is_swapped({variable}) ||
      !stores_->is_stable(value, is_pointer ? During::Sweep : During::Region))
    return;
  known_[variable] = is_pointer ? tables_->with_choices_as_entries(value, *stores_) : spelt_as(type, value);
}

void Values::forget_if_swapped_in(const Stmt& stmt) {
  if (std::ranges::any_of(stores_in(stmt), [&](const Path& path) { return stores_->is_swapped(path); }))
    std::erase_if(known_, [&](const auto& entry) { return !stores_->is_stable(entry.second); });
}

void Values::forget_set_in(const Stmt& stmt) {
  for (const Variable& variable : variables_set_in(stmt)) known_.erase(variable);
  forget_if_swapped_in(stmt);
}

void Values::execute(const Stmt& stmt, const std::function<void()>& read) {
  const auto [target, value] = assignment_in(stmt);
  if (!target || value) forget_set_in(target ? evaluate(value) : stmt);
  const Expr result = value ? resolved(value) : nullptr;
  read();
  if (target) set(target, result);
  forget_if_swapped_in(stmt);
}

void Values::join(const Expr& condition, const Values& then, const Values& otherwise) {
  known_.clear();
  for (const auto& [variable, value] : then.known_) {
    const Expr other = otherwise.value_of(variable);
    if (other && equal(value, other))
      known_[variable] = value;
    else if (other)
      set(variable, conditional(condition, value, other));
  }
}

}  // namespace floe
