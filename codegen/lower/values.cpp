#include "codegen/lower/values.h"

#include <algorithm>

#include "ast/build.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

bool is_unary(const Expr& expr, const char* op) { return expr->kind == ExprKind::Unary && expr->text == op; }

bool is_helper_call(const Expr& expr) { return expr->kind == ExprKind::Call && expr->callee->helper; }

bool may_skip(const Expr& expr, std::size_t operand) {
  if (expr->kind == ExprKind::Verbatim) return true;
  // A masked load or store needs its address only if a lane is active.
  if (is_helper_call(expr) && expr->callee->effects != Effects::None)
    return expr->operands[operand]->type->kind == TypeKind::Pointer &&
           !is_unary(expr->operands[operand], "&");
  return operand > 0 && may_skip_operands(expr);
}

bool wants_place(const Expr& expr, std::size_t operand, Position position) {
  if (expr->kind == ExprKind::Verbatim) return true;
  if (operand > 0) return false;
  const bool is_part = expr->kind == ExprKind::Index || expr->kind == ExprKind::Member;
  return is_store(expr) || is_unary(expr, "&") ||
         (position.is_place && is_part && expr->operands[0]->type->kind != TypeKind::Pointer);
}

bool is_in_memory(const Variable& variable) {
  return variable->is_addressed || variable->storage >= Storage::Static;
}

bool is_polynomial(const Expr& expr) {
  if (expr->type != index_type()) return false;
  if (is_conversion(expr)) return is_integer(expr->operands[0]->type);
  return is_unary(expr, "-") ||
         (expr->kind == ExprKind::Binary && (expr->text == "+" || expr->text == "-" || expr->text == "*"));
}

}  // namespace

Expr map_operands(const Expr& expr, Position position,
                  const std::function<Expr(const Expr&, Position)>& replace) {
  std::vector<Expr> operands = expr->operands;
  for (std::size_t k = 0; k < operands.size(); ++k)
    operands[k] =
        replace(operands[k], {position.is_sure && !may_skip(expr, k), wants_place(expr, k, position)});
  return with_operands(expr, std::move(operands));
}

void visit_sure_parts(const Stmt& scope, const std::function<void(const Expr&, Position)>& visitor) {
  const std::function<Expr(const Expr&, Position)> walk = [&](const Expr& expr, Position position) {
    if (!position.is_sure) return expr;
    visitor(expr, position);
    return map_operands(expr, position, walk);
  };
  for (const Stmt& stmt : scope->children)
    if (is_simple(stmt)) walk(stmt->value, {});
}

bool is_simple(const Stmt& stmt) {
  const Expr& value = stmt->value;
  if (stmt->kind == StmtKind::Declare)
    return value && stmt->variable->storage < Storage::Static && !has_side_effects(value);
  return stmt->kind == StmtKind::Expression && (is_store(value) || is_helper_call(value)) &&
         std::ranges::none_of(value->operands, has_side_effects);
}

bool reads_memory(const Expr& expr) {
  // A record is read through its members, or whole by a call.
  const auto is_record = [](const Expr& part) { return part->type->kind == TypeKind::Record; };
  if (expr->callee && std::ranges::any_of(expr->operands, is_record)) return true;
  if (is_record(expr) && !expr->callee) return false;
  if (expr->kind != ExprKind::Variable) return is_load(expr);
  return is_in_memory(expr->variable) && expr->type->kind != TypeKind::Array && !expr->type->is_const;
}

bool is_steady(const Expr& expr, int loop) {
  const Expr cell = first_cell(expr);
  const int steady = (cell ? cell : expr)->facts.steady_loop;
  return 0 < steady && steady <= loop;
}

bool may_synchronise(const Expr& expr) {
  return expr->callee && expr->callee->effects == Effects::Unknown &&
         std::ranges::none_of(expr->operands, is_vector);
}

bool may_stop(const Stmt& body) {
  return contains_stmt(body,
                       [](const Stmt& part) {
                         return part->kind == StmtKind::Break || part->kind == StmtKind::Continue ||
                                part->kind == StmtKind::Directive;
                       }) ||
         contains_expr(body, [](const Expr& part) {
           return may_synchronise(part) ||
                  (part->callee && !part->callee->helper && part->callee->effects >= Effects::Stream);
         });
}

bool stores_to_memory(const Stmt& stmt) {
  return contains_expr(stmt, [](const Expr& part) {
    if (!is_store(part)) return part->callee && part->callee->effects >= Effects::Stream;
    const Variable& variable = part->operands[0]->variable;
    return !variable || is_in_memory(variable);
  });
}

Variables variables_changed_in(const Stmt& stmt) {
  Variables changed;
  visit_stmts(stmt, [&](const Stmt& part) { changed.insert(part->variable); });
  visit_exprs(stmt, [&](const Expr& part) {
    if (part->kind == ExprKind::Verbatim)
      for (const Expr& operand : part->operands) changed.insert(operand->variable);
    if (!is_store(part)) return;
    const Expr& target = part->operands[0];
    const bool is_lane = target->kind == ExprKind::Index && is_vector(target->operands[0]);
    changed.insert((is_lane ? target->operands[0] : target)->variable);
  });
  changed.erase(nullptr);
  return changed;
}

Type type_to_hold(const Expr& expr) {
  const Type& type = expr->type;
  const bool is_cheap = expr->kind == ExprKind::Convert || expr->kind == ExprKind::Cast ||
                        (expr->operands.empty() && !reads_memory(expr));
  if (is_cheap || expr->kind == ExprKind::Verbatim || is_store(expr)) return nullptr;
  if (is_vector(expr)) return expr->kind == ExprKind::Index ? nullptr : type;
  if (!is_lane_type(type)) return nullptr;
  if (!is_integer(type)) return type;
  // A bit-field would be promoted differently.
  return reads_memory(expr) && !is_bit_field(expr) ? integer_type(type->bytes, type->is_signed) : nullptr;
}

std::string stem_of(const Expr& expr) {
  if (expr->variable) {
    // Generated copies of a variable are numbered.
    const std::string& name = expr->variable->name;
    const std::size_t last = name.find_last_not_of("0123456789");
    return !expr->variable->location.file && last > 0 && name[last] == '_' ? name.substr(0, last) : name;
  }
  if (expr->kind == ExprKind::Member && !expr->text.empty()) return expr->text;
  return expr->operands.empty() ? "value" : stem_of(expr->operands[0]);
}

int Numbering::of(const Expr& expr) {
  if (const auto found = known_.find(expr.get()); found != known_.end()) return found->second;
  if (!is_polynomial(expr)) return known_[expr.get()] = number(key_of(expr));
  // `i * n + n` and `(i + 1) * n` are the same subscript.
  std::vector<std::int64_t> terms;
  for (const auto& [atoms, factor] : expanded(expr)) {
    if (factor == 0) continue;
    terms.insert(terms.end(), {std::ssize(atoms), static_cast<std::int64_t>(factor)});
    terms.append_range(atoms);
  }
  const bool is_atom = terms.size() == 3 && terms[1] == 1;
  return known_[expr.get()] = is_atom ? static_cast<int>(terms[2]) : number({terms, nullptr, "sum"});
}

Numbering::Key Numbering::key_of(const Expr& expr) {
  std::vector<std::int64_t> parts{static_cast<int>(expr->kind), expr->value};
  parts.push_back(expr->variable ? assignments_[expr->variable] : 0);
  parts.push_back(reads_memory(expr) && !is_steady(expr, loop_) ? stores_ : -1);
  std::string text = expr->kind == ExprKind::Call      ? expr->callee->name
                     : expr->kind == ExprKind::Integer ? ""
                                                       : expr->text;
  for (Type type = expr->type; type; type = type->element) {
    const bool has_rows = type->kind == TypeKind::Array && type->extent;
    parts.insert(parts.end(), {static_cast<int>(type->kind), type->bytes, type->is_signed ? 1 : 0,
                               has_rows ? of(type->extent) : -1});
    if (!is_arithmetic(type)) text += " " + type->name;
  }
  for (const Expr& operand : expr->operands) parts.push_back(of(operand));
  return {std::move(parts), expr->variable.get(), text};
}

Numbering::Polynomial Numbering::expanded(const Expr& index) {
  if (index->kind == ExprKind::Integer) return {{{}, static_cast<std::uint64_t>(index->value)}};
  if (!is_polynomial(index)) return {{{of(index)}, 1}};
  const Polynomial last = expanded(index->operands.back());
  Polynomial result = index->operands.size() == 2 ? expanded(index->operands[0]) : Polynomial();
  if (index->text != "*") {
    for (const auto& [atoms, factor] : last) result[atoms] += index->text == "-" ? -factor : factor;
    return result;
  }
  Polynomial product;
  for (const auto& [left, left_factor] : result) {
    for (const auto& [right, right_factor] : last) {
      std::vector<std::int64_t> atoms;
      std::ranges::merge(left, right, std::back_inserter(atoms));
      product[atoms] += left_factor * right_factor;
    }
  }
  return product;
}

int Numbering::number(Key key) { return numbers_.emplace(std::move(key), numbers_.size()).first->second; }

void Numbering::pass(const Stmt& stmt) {
  known_.clear();
  if (stores_to_memory(stmt)) ++stores_;
  for (const Variable& variable : variables_changed_in(stmt)) ++assignments_[variable];
}

}  // namespace floe::lower
