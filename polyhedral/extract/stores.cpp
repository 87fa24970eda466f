#include "polyhedral/extract/stores.h"

#include <algorithm>
#include <utility>

#include "ast/rewrite.h"

namespace floe {
namespace {

void for_each_store(const Stmt& stmt, const std::function<void(const Path&)>& action) {
  visit_stmts(stmt, [&](const Stmt& part) {
    if (part->kind == StmtKind::Declare) action({part->variable});
  });
  visit_exprs(stmt, [&](const Expr& expr) {
    if (const auto path = is_store(expr) ? path_of(expr->operands[0]) : std::nullopt) action(*path);
    if (expr->kind != ExprKind::Verbatim) return;
    for (const Expr& operand : expr->operands)
      if (operand->kind == ExprKind::Variable && !expr->text.starts_with('{')) action({operand->variable});
  });
}

}  // namespace

std::vector<Path> stores_in(const Stmt& stmt) {
  std::vector<Path> paths;
  for_each_store(stmt, [&](const Path& path) { paths.push_back(path); });
  return paths;
}

std::set<Variable> variables_set_in(const Stmt& stmt) {
  std::set<Variable> variables;
  for_each_store(stmt, [&](const Path& path) {
    if (path.steps.empty()) variables.insert(path.root);
  });
  return variables;
}

Stores::Stores(const Stmt& region, std::vector<Swapped> swapped) : swapped_(std::move(swapped)) {
  for_each_store(region, [&](const Path& path) { add_store(path); });
  visit_stmts(region, [&](const Stmt& part) {
    if (part->kind == StmtKind::Declare) declared_.insert(part->variable);
  });
  visit_exprs(region, [&](const Expr& expr) {
    if (expr->kind == ExprKind::Unary && expr->text == "&") pointed_to_.insert(root_variable(expr));
  });
}

bool Stores::may_change(const Path& path) const {
  return (has_wild_writes_ && path.is_in_memory()) ||
         std::ranges::any_of(stored_, [&](const Path& stored) { return may_overlap(stored, path); });
}

bool Stores::is_unchanged(const Path& path) {
  if (path.lvalue()->type->is_volatile || path.root->storage == Storage::ThreadLocal || may_change(path))
    return false;
  taken_as_unchanged_.push_back(path);
  return true;
}

bool Stores::is_swapped(const Path& pointer) const {
  return !swapped_.empty() && group_of(swapped_, pointer.lvalue()) != nullptr;
}

bool Stores::may_overwrite_swapped(const Path& store) const {
  return std::ranges::any_of(swapped_, [&](const Swapped& group) {
    return std::ranges::any_of(
        group, [&](const Expr& pointer) { return may_overlap(store, path_of(pointer).value_or(Path{})); });
  });
}

bool Stores::is_behind_swapped(const Path& path) const {
  for (std::size_t k = 0; k < path.steps.size(); ++k)
    if (is_swapped(path.prefix(k))) return true;
  return false;
}

bool Stores::holds_until_swap(const Path& pointer) {
  if (!is_swapped(pointer)) return is_unchanged(pointer);
  if (pointer.steps.empty()) return is_only_named(pointer.root);
  took_memory_as_named_ = took_memory_as_named_ || !(has_wild_reads_ || has_wild_writes_);
  return !has_wild_reads_ && !has_wild_writes_;
}

bool Stores::has_stable_pointers(const Path& path, During during) {
  for (std::size_t k = 0; k < path.steps.size(); ++k)
    if (path.steps[k].follows_pointer() &&
        !(during == During::Sweep ? holds_until_swap(path.prefix(k)) : is_unchanged(path.prefix(k))))
      return false;
  return true;
}

bool Stores::is_stable(const Expr& expr, During during) {
  const bool is_address_of = expr->kind == ExprKind::Unary && expr->text == "&";
  if (is_address_of || is_lvalue(expr)) {
    const auto path = path_of(is_address_of ? expr->operands[0] : expr);
    const auto has_stable_subscript = [&](const PathStep& step) {
      return !step.subscript || is_stable(step.subscript);
    };
    return path && std::ranges::all_of(path->steps, has_stable_subscript) &&
           has_stable_pointers(*path, during) &&
           (is_address_of || expr->type->kind == TypeKind::Array ||
            (during == During::Sweep ? holds_until_swap(*path) : is_unchanged(*path)));
  }
  if (is_store(expr) || expr->kind == ExprKind::Verbatim ||
      (expr->callee && expr->callee->effects != Effects::None))
    return false;
  return std::ranges::all_of(expr->operands, [&](const Expr& operand) { return is_stable(operand, during); });
}

bool Stores::is_only_named(const Variable& variable) {
  if (variable->type->is_volatile || variable->storage == Storage::ThreadLocal ||
      pointed_to_.contains(variable))
    return false;
  if (!Path{variable}.is_in_memory()) return true;
  if (has_wild_reads_ || has_wild_writes_) return false;
  took_memory_as_named_ = true;
  return true;
}

void Stores::add_store(const Path& path) {
  const auto is_same = [&](const Path& known) {
    return known.root == path.root && known.pattern() == path.pattern();
  };
  if (std::ranges::any_of(stored_, is_same)) return;
  stored_.push_back(path);
  // What is stored through one swapped pointer is later seen through the others.
  for (std::size_t k = 0; k < path.steps.size(); ++k) {
    const Swapped* group = swapped_.empty() ? nullptr : group_of(swapped_, path.prefix(k).lvalue());
    for (const Expr& pointer : group ? *group : Swapped{}) {
      Path other = path_of(pointer).value_or(Path{});
      other.steps.insert(other.steps.end(), path.steps.begin() + static_cast<long>(k), path.steps.end());
      add_store(other);
    }
  }
}

void Stores::add_wild_access(bool writes) { (writes ? has_wild_writes_ : has_wild_reads_) = true; }

bool Stores::confirm() {
  const bool is_exposed =
      std::exchange(took_memory_as_named_, false) && (has_wild_reads_ || has_wild_writes_);
  const std::vector<Path> taken = std::exchange(taken_as_unchanged_, {});
  return !is_exposed && std::ranges::none_of(taken, [&](const Path& path) { return may_change(path); });
}

}  // namespace floe
