#include "polyhedral/extract/path.h"

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

bool is_zero(const Expr& expr) { return expr->kind == ExprKind::Integer && expr->value == 0; }

/// Pointer arithmetic adds the mathematical values, whatever their types.
Expr offset_by(const Expr& offset, const std::string& op, const Expr& more) {
  if (is_zero(more)) return offset;
  if (is_zero(offset) && op == "+") return more;
  const Type type = integer_type(8, true);
  return binary(op, cast(type, offset), cast(type, more));
}

/// The path to `pointer[offset]`.
std::optional<Path> pointee(const Expr& pointer, const Expr& offset) {
  const Type& type = pointer->type;
  if (!type->element || type->kind == TypeKind::Vector) return std::nullopt;
  const std::vector<Expr>& operands = pointer->operands;
  if (is_lvalue(pointer)) {
    auto path = path_of(pointer);
    if (path) path->steps.push_back({.base = type, .type = type->element, .subscript = offset});
    return path;
  }
  if (pointer->kind == ExprKind::Binary && (pointer->text == "+" || pointer->text == "-")) {
    const int base = operands[0]->type->element ? 0 : 1;
    return pointee(operands[base], offset_by(offset, pointer->text, operands[1 - base]));
  }
  if (pointer->kind == ExprKind::Unary && pointer->text == "&") {
    auto path = path_of(operands[0]);
    if (!path || is_zero(offset)) return path;
    if (path->steps.empty() || !path->steps.back().subscript) return std::nullopt;
    path->steps.back().subscript = offset_by(path->steps.back().subscript, "+", offset);
    return path;
  }
  const bool is_cast = is_conversion(pointer);
  if (is_cast && operands[0]->type->element && same_type(type->element, operands[0]->type->element) &&
      type->element->kind != TypeKind::Array)
    return pointee(operands[0], offset);
  return std::nullopt;
}

}  // namespace

Path Path::prefix(std::size_t length) const {
  return {root, {steps.begin(), steps.begin() + static_cast<long>(length)}};
}

std::size_t Path::pointer_steps() const {
  std::size_t count = steps.size();
  while (count > 0 && !steps[count - 1].follows_pointer()) --count;
  return count;
}

Expr Path::lvalue() const {
  Expr expr = reference(root);
  for (const PathStep& step : steps) {
    if (!step.subscript)
      expr = make_expr({.kind = ExprKind::Member, .type = step.type, .text = step.field, .operands = {expr}});
    else if (step.follows_pointer() && is_zero(step.subscript) && step.type->kind == TypeKind::Record)
      expr = unary("*", expr);
    else
      expr = subscript(expr, step.subscript);
  }
  return expr;
}

std::string Path::pattern() const {
  std::string text = root->name;
  for (const PathStep& step : steps) text += step.subscript ? "[]" : "." + step.field;
  return text;
}

bool Path::is_in_memory() const {
  return pointer_steps() > 0 || root->is_addressed || root->storage == Storage::Static ||
         root->storage == Storage::ThreadLocal;
}

bool is_lvalue(const Expr& expr) {
  return expr->kind == ExprKind::Variable || expr->kind == ExprKind::Index ||
         (expr->kind == ExprKind::Unary && expr->text == "*") ||
         (expr->kind == ExprKind::Member && is_lvalue(expr->operands[0]));
}

std::optional<Path> path_of(const Expr& lvalue) {
  if (!is_lvalue(lvalue)) return std::nullopt;
  if (lvalue->kind == ExprKind::Variable) return Path{lvalue->variable};
  const Expr& base = lvalue->operands[0];
  if (lvalue->kind != ExprKind::Member)
    return pointee(base, lvalue->kind == ExprKind::Index ? lvalue->operands[1] : integer(0));
  auto path = path_of(base);
  if (path) path->steps.push_back({.base = base->type, .type = lvalue->type, .field = lvalue->text});
  return path;
}

bool same_storage(const Path& a, const Path& b) {
  return a.root == b.root && a.prefix(a.pointer_steps()).pattern() == b.prefix(b.pointer_steps()).pattern();
}

bool may_overlap(const Path& a, const Path& b) {
  if (!same_storage(a, b)) return false;
  for (std::size_t k = 0; k < std::min(a.steps.size(), b.steps.size()); ++k) {
    const PathStep& step = a.steps[k];
    if (step.base->is_union || (!step.subscript && step.field.empty())) return true;
    // Neighbouring bit-fields are stored together.
    if (step.field != b.steps[k].field)
      return step.type->kind == TypeKind::Other && b.steps[k].type->kind == TypeKind::Other;
  }
  return true;
}

}  // namespace floe
