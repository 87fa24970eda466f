#include "inspector/loads.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/path.h"
#include "polyhedral/isl.h"
#include "polyhedral/overlap.h"

namespace floe {
namespace {

bool is_written(const Kernel& kernel, const std::function<bool(const Access&)>& chosen) {
  return std::ranges::any_of(placements(kernel.body), [&](const Placement& place) {
    return std::ranges::any_of(place.statement->accesses,
                               [&](const Access& access) { return access.writes && chosen(access); });
  });
}

bool is_constant(const Kernel& kernel, const Array& array) {
  return !array->element->type->is_volatile && !has_alias(kernel, array) &&
         !is_written(kernel, [&](const Access& access) { return access.array == array; });
}

std::vector<Expr> subscripts_of(const Expr& lvalue) {
  std::vector<Expr> subscripts;
  for (const PathStep& step : path_of(lvalue).value_or(Path{}).steps)
    if (step.subscript) subscripts.push_back(step.subscript);
  return subscripts;
}

using Numbers = std::set<std::int64_t>;

Numbers sure_accesses(const Statement& statement, const Expr& expr) {
  Numbers sure;
  if (!expr) return sure;
  if (expr->kind == ExprKind::Access) {
    sure = sure_accesses(statement, statement.accesses[expr->value].lvalue);
    if (statement.accesses[expr->value].reads) sure.insert(expr->value);
  }
  if (expr->kind == ExprKind::Verbatim) return sure;
  for (const Expr& operand : expr->operands) {
    sure.merge(sure_accesses(statement, operand));
    if (may_skip_operands(expr)) break;
  }
  return sure;
}

Numbers sure_accesses(const Statement& statement, const Stmt& stmt) {
  if (stmt->kind == StmtKind::Expression || stmt->kind == StmtKind::Declare)
    return sure_accesses(statement, stmt->value);
  Numbers sure;
  if (stmt->kind == StmtKind::Block)
    for (const Stmt& child : stmt->children) sure.merge(sure_accesses(statement, child));
  if (stmt->kind != StmtKind::If) return sure;
  sure = sure_accesses(statement, stmt->condition);
  std::ranges::set_intersection(sure_accesses(statement, stmt->children[0]),
                                sure_accesses(statement, stmt->children[1]), std::inserter(sure, sure.end()));
  return sure;
}

/// Below a condition that cannot be evaluated early, `is_exact` is false, and only sure loads may be made.
class TouchFinder {
 public:
  TouchFinder(const Kernel& kernel, const Placement& place, const std::function<bool(const Access&)>& chosen,
              const std::function<Stmt(const Access&, const Expr&)>& note)
      : kernel_(kernel), statement_(*place.statement), chosen_(chosen), note_(note) {
    sure_.add_beside(place);
  }

  Stmt find() {
    Stmt code = in(statement_.body, true);
    if (!is_possible_) {
      is_possible_ = tests_any_integers_ = true;
      code = in(statement_.body, true);
    }
    const auto is_implied = [&](const Access& access) { return !access.lvalue && chosen_(access); };
    return is_possible_ && std::ranges::none_of(statement_.accesses, is_implied) ? code : nullptr;
  }

 private:
  [[nodiscard]] bool is_safe(const Expr& expr, bool is_exact) const {
    const auto may_trap = [](const Expr& part) {
      return is_binary(part, {"/", "%"}) && index_constant(part->operands[1]).value_or(0) <= 0;
    };
    return is_exact || (sure_.cover(statement_, expr) && !contains(spelt_out(statement_, expr), may_trap));
  }

  /// A plan outlives changes to values and vectors, so what the inspector finds must not depend on those.
  [[nodiscard]] bool tests_pattern(const Expr& condition) const {
    return !contains(condition, [&](const Expr& part) {
      if (part->type->kind == TypeKind::Floating) return true;
      if (part->kind != ExprKind::Access) return false;
      return !tests_any_integers_ && !is_subscript(statement_, statement_.accesses[part->value]);
    });
  }

  template <typename Part>
  Stmt either(const Expr& condition, const Part& then, const Part& otherwise, bool is_exact) {
    const bool is_kept = tests_pattern(condition) && is_known_early(kernel_, statement_, condition) &&
                         is_safe(condition, is_exact);
    const Stmt first = in(then, is_exact && is_kept);
    const Stmt second = in(otherwise, is_exact && is_kept);
    const bool is_needed = is_kept && !(first->children.empty() && second->children.empty());
    return block({in(condition, is_exact), is_needed
                                               ? if_then(spelt_out(statement_, condition), first, second)
                                               : block({first, second})});
  }

  Stmt in(const Stmt& stmt, bool is_exact) {
    if (stmt->kind == StmtKind::If)
      return either(stmt->condition, stmt->children[0], stmt->children[1], is_exact);
    const bool is_plain = stmt->kind <= StmtKind::Block;
    std::vector<Stmt> parts{in(stmt->value, is_exact && is_plain), in(stmt->condition, false)};
    for (const Stmt& child : stmt->children) parts.push_back(in(child, is_exact && is_plain));
    return block(parts);
  }

  Stmt in(const Expr& expr, bool is_exact) {
    if (!expr) return block({});
    const std::vector<Expr>& operands = expr->operands;
    if (is_logical(expr) || expr->kind == ExprKind::Conditional)
      return either<Expr>(operands[0], expr->text == "||" ? nullptr : operands[1],
                          expr->text == "&&" ? nullptr : operands.back(), is_exact);
    std::vector<Stmt> parts;
    for (const Expr& operand : operands) parts.push_back(in(operand, is_exact && !may_skip_operands(expr)));
    if (expr->kind != ExprKind::Access) return block(parts);
    const Access& access = statement_.accesses[expr->value];
    parts.push_back(in(access.lvalue, is_exact));
    if (!chosen_(access)) return block(parts);
    if (!has_early_address(kernel_, statement_, access) || !is_safe(access.lvalue, is_exact))
      is_possible_ = false;
    if (is_possible_) parts.push_back(note_(access, spelt_out(statement_, access.lvalue)));
    return block(parts);
  }

  const Kernel& kernel_;
  const Statement& statement_;
  const std::function<bool(const Access&)>& chosen_;
  const std::function<Stmt(const Access&, const Expr&)>& note_;
  SureLoads sure_;
  bool is_possible_ = true;
  bool tests_any_integers_ = false;  ///< Not only indices.
};

}  // namespace

Expr spelt_out(const Statement& statement, const Expr& expr) {
  return rewrite(expr, [&](const Expr& part) {
    return part->kind == ExprKind::Access ? spelt_out(statement, statement.accesses[part->value].lvalue)
                                          : part;
  });
}

Expr node_of(const Statement& statement, const Access& access) {
  return make_expr(
      {.kind = ExprKind::Access, .type = access.lvalue->type, .value = &access - statement.accesses.data()});
}

bool is_known_early(const Kernel& kernel, const Statement& statement, const Expr& expr) {
  return !contains(expr, [&](const Expr& part) {
    if (part->kind == ExprKind::Access) {
      const Access& access = statement.accesses[part->value];
      return !is_constant(kernel, access.array) || !has_early_address(kernel, statement, access);
    }
    if (part->variable)
      return contains_stmt(statement.body, [&](const Stmt& own) { return own->variable == part->variable; });
    return is_lvalue(part) || is_store(part) || part->kind == ExprKind::Verbatim ||
           (part->callee && part->callee->effects != Effects::None);
  });
}

bool has_early_address(const Kernel& kernel, const Statement& statement, const Access& access) {
  const Array& array = access.array;
  if (!access.lvalue || array->kind == ArrayKind::Temporary || is_bit_field(access.lvalue)) return false;
  // What an inspector finds of one buffer holds for the other, since it only compares addresses within it.
  const bool is_swapped = std::ranges::contains(kernel.twins, array, &std::pair<Array, Array>::first);
  const bool may_move = !is_swapped && is_written(kernel, [&](const Access& other) {
    return other.array->root == array->root && other.array->element->type->kind == TypeKind::Pointer;
  });
  return !may_move && std::ranges::all_of(subscripts_of(access.lvalue), [&](const Expr& subscript) {
    return is_known_early(kernel, statement, subscript);
  });
}

bool follows(const Access& access, const Variable& counter) {
  return access.lvalue && std::ranges::any_of(subscripts_of(access.lvalue), [&](const Expr& subscript) {
           return index_coefficient(subscript, counter).value_or(0) != 0;
         });
}

bool is_subscript(const Statement& statement, const Access& access) {
  return access.lvalue && std::ranges::any_of(statement.accesses, [&](const Access& user) {
           return contains(user.lvalue,
                           [&](const Expr& part) { return equal(part, node_of(statement, access)); });
         });
}

bool is_gathered(const Statement& statement, const Access& access) {
  return access.array->kind != ArrayKind::Temporary && access.array->kind != ArrayKind::Inspected &&
         contains(access.lvalue, [&](const Expr& part) {
           return part->kind == ExprKind::Access && statement.accesses[part->value].array->rank() > 0;
         });
}

void SureLoads::add(const Statement& statement) {
  for (const std::int64_t number : sure_accesses(statement, statement.body))
    loads_.push_back(spelt_out(statement, statement.accesses[number].lvalue));
}

void SureLoads::add_beside(const Placement& place) {
  const Statement& own = *place.statement;
  add(own);
  for (const Loop* loop : place.loops) {
    for (const Node& node : loop->body) {
      const Statement* other = node.statement();
      const auto rank = other ? std::ssize(other->counters) : 0;
      if (other && rank <= std::ssize(own.counters) && !loop->is_pinned &&
          std::equal(other->counters.begin(), other->counters.end(), own.counters.begin()) &&
          first_coordinates(own.domain, static_cast<int>(rank)).is_subset(other->domain))
        add(*other);
    }
  }
}

bool SureLoads::cover(const Statement& statement, const Expr& expr) const {
  return !contains(expr, [&](const Expr& part) {
    if (part->kind != ExprKind::Access) return false;
    const Access& access = statement.accesses[part->value];
    if (access.array->kind == ArrayKind::Inspected) return false;
    const Expr load = spelt_out(statement, access.lvalue);
    return std::ranges::none_of(loads_, [&](const Expr& sure) { return equal(sure, load); });
  });
}

Stmt for_each_touch(const Kernel& kernel, const Placement& place,
                    const std::function<bool(const Access&)>& chosen,
                    const std::function<Stmt(const Access&, const Expr&)>& note) {
  return TouchFinder(kernel, place, chosen, note).find();
}

}  // namespace floe
