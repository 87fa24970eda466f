#include "polyhedral/extract/cases.h"

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/exact_index.h"

namespace floe {
namespace {

/// Three for each of three dimensions.
constexpr std::size_t kMostCases = 27;

bool hides_stride(const Expr& choice, const Scope& scope) {
  const Expr then = subscript_index(choice->operands[1], true);
  const Expr otherwise = subscript_index(choice->operands[2], true);
  const Expr gap = index_subtract(then, otherwise);
  return has_symbolic_product(then) || has_symbolic_product(otherwise) ||
         (!scope.varies(gap) && !index_constant(gap));
}

/// The outermost such choice among the operations that compute the value.
Expr choice_in(const Expr& expr, const Scope& scope) {
  if (is_lvalue(expr) || expr->callee || !scope.varies(expr)) return nullptr;
  const bool is_choice = expr->kind == ExprKind::Conditional;
  if (is_choice && hides_stride(expr, scope)) return expr;
  for (std::size_t k = is_choice ? 1 : 0; k < expr->operands.size(); ++k)
    if (Expr choice = choice_in(expr->operands[k], scope)) return choice;
  return nullptr;
}

bool is_flat(const Expr& subscript) {
  return contains(subscript, [](const Expr& part) {
    return part->kind == ExprKind::Binary && part->text == "*" &&
           has_symbolic_product(subscript_index(part, true));
  });
}

}  // namespace

bool has_symbolic_product(const Expr& index) {
  return contains(index, [](const Expr& part) {
    return part->kind == ExprKind::Binary && part->type == index_type() && part->text == "*" &&
           !index_constant(part->operands[0]) && !index_constant(part->operands[1]);
  });
}

std::vector<Case> cases_of(const Expr& subscript, const Scope& scope, AffineReader& reader) {
  std::vector<Case> cases{{subscript, scope}};
  if (has_side_effects(subscript) || !is_flat(subscript)) return cases;
  for (std::size_t k = 0; k < cases.size();) {
    const Case whole = cases[k];
    const Expr choice = choice_in(whole.subscript, scope);
    const auto outcomes =
        choice ? std::optional(reader.outcomes(choice->operands[0], whole.scope)) : std::nullopt;
    if (!outcomes || !outcomes->is_exact || whole.scope.where.is_empty()) {
      ++k;
      continue;
    }
    cases.erase(cases.begin() + static_cast<long>(k));
    for (const int branch : {1, 2}) {
      const isl::set& where = branch == 1 ? outcomes->may_hold : outcomes->may_fail;
      const auto taken = [&](const Expr& part) {
        return equal(part, choice) ? part->operands[branch] : part;
      };
      if (!where.is_empty()) cases.push_back({rewrite(whole.subscript, taken), whole.scope.within(where)});
    }
    if (cases.size() > kMostCases) return {{subscript, scope}};
  }
  return cases;
}

}  // namespace floe
