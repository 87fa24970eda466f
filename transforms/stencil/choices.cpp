#include "transforms/stencil/choices.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe {
namespace {

bool is_negation(const Expr& expr) { return expr->kind == ExprKind::Unary && expr->text == "!"; }

/// An integer operation that may be piecewise affine: `?:`, `%`, `&`, `abs`, a minimum.
bool may_have_pieces(const Expr& expr) {
  return is_integer(expr->type) &&
         (is_binary(expr, {"%", "&"}) || expr->kind == ExprKind::Call || expr->kind == ExprKind::Conditional);
}

std::optional<bool> literal_truth(const Expr& expr) {
  return expr->kind == ExprKind::Integer ? std::optional(expr->value != 0) : std::nullopt;
}

Expr as_truth_value(const Expr& expr) {
  if (const auto truth = literal_truth(expr)) return integer(*truth ? 1 : 0);
  const bool is_already = is_comparison(expr) || is_negation(expr) || is_logical(expr);
  return is_already ? expr : unary("!", unary("!", expr));
}

/// Renumbers the Access nodes for a list without the accesses that touch nothing.
void drop_idle_accesses(Statement& statement) {
  std::set<std::int64_t> mentioned;
  const std::function<void(const Expr&)> note = [&](const Expr& part) {
    if (part->kind == ExprKind::Access && mentioned.insert(part->value).second)
      floe::visit(statement.accesses[part->value].lvalue, note);
  };
  visit_exprs(statement.body, note);
  std::vector<Access> kept;
  std::vector<std::int64_t> numbers;
  for (const Access& access : statement.accesses) {
    const bool is_needed = mentioned.contains(std::ssize(numbers)) || !access.cells.is_empty();
    numbers.push_back(std::ssize(kept));
    if (is_needed) kept.push_back(access);
  }
  if (kept.size() == numbers.size()) return;
  const auto renumbered = [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& part) {
      if (part->kind != ExprKind::Access) return part;
      ExprNode node = *part;
      node.value = numbers[part->value];
      return make_expr(std::move(node));
    });
  };
  for (Access& access : kept) access.lvalue = renumbered(access.lvalue);
  statement.body = map_exprs(statement.body, renumbered);
  statement.accesses = std::move(kept);
}

}  // namespace

Choices::Choices(const Kernel& kernel)
    : scratch_(kernel), stores_(kernel.region->body), reader_(scratch_, stores_) {}

/// What would take another parameter or requirement is not affine in the kernel as it is.
template <class Read>
auto Choices::without_new_facts(const Expr& expr, const Statement& statement, const Read& read) {
  using Result = decltype(read(std::declval<Scope>()));
  const Scope scope{statement.counters, statement.domain.intersect_params(scratch_.context)};
  const auto is_data = [](const Expr& part) { return part->kind == ExprKind::Access; };
  if (!scope.varies(expr) || contains(expr, is_data) || has_side_effects(expr)) return Result();
  const auto parameters = std::ssize(scratch_.parameters);
  const auto requirements = std::ssize(scratch_.requirements);
  const Result result = read(scope);
  if (std::ssize(scratch_.parameters) == parameters && std::ssize(scratch_.requirements) == requirements)
    return result;
  scratch_.parameters.erase(scratch_.parameters.begin() + parameters, scratch_.parameters.end());
  scratch_.requirements.erase(scratch_.requirements.begin() + requirements, scratch_.requirements.end());
  return Result();
}

std::optional<isl::set> Choices::where_true(const Expr& condition, const Statement& statement) {
  return without_new_facts(condition, statement, [&](const Scope& scope) {
    const Outcomes outcomes = reader_.outcomes(condition, scope);
    return outcomes.is_exact ? std::optional(outcomes.may_hold) : std::nullopt;
  });
}

std::optional<isl::pw_aff> Choices::value(const Expr& expr, const Statement& statement) {
  return without_new_facts(expr, statement, [&](const Scope& scope) { return reader_.value(expr, scope); });
}

std::vector<isl::set> Choices::regions_of(const Statement& statement) {
  std::vector<isl::set> regions;
  for (const Access& access : statement.accesses)
    access.cells.foreach_basic_map([&](const isl::basic_map& piece) {
      regions.emplace_back(isl::manage(isl_basic_map_domain(piece.copy())));
    });
  std::vector<Expr> seen;
  const auto add = [&](const Expr& part) {
    if (!(is_comparison(part) || may_have_pieces(part)) ||
        std::ranges::any_of(seen, [&](const Expr& other) { return equal(other, part); }))
      return;
    seen.push_back(part);
    if (is_comparison(part)) {
      if (const auto holds = where_true(part, statement)) regions.push_back(*holds);
    } else if (const auto function = value(part, statement)) {
      function->foreach_piece(
          [&](const isl::set& piece, const isl::multi_aff&) { regions.push_back(piece); });
    }
  };
  visit_exprs(statement.body, add);
  for (const Access& access : statement.accesses)
    if (!access.is_affine) floe::visit(access.lvalue, add);
  return regions;
}

/// Folds the expressions of one statement. A stencil repeats a few choices many times, so it remembers them.
class Choices::Folder {
 public:
  Folder(Choices& choices, const Statement& statement)
      : choices_(choices),
        statement_(statement),
        instances_(statement.domain.intersect_params(choices.scratch_.context)) {}

  Stmt fold(const Stmt& body) {
    return rewrite_stmts(
        map_exprs(body, [&](const Expr& expr) { return fold(expr); }), [&](const Stmt& stmt) {
          const auto truth = stmt->kind == StmtKind::If ? literal_truth(test(stmt->condition)) : std::nullopt;
          return truth ? stmt->children[*truth ? 0 : 1] : stmt;
        });
  }

  Expr fold_lvalue(const Access& access) {
    const std::function<Expr(const Expr&)> in_path = [&](const Expr& part) {
      std::vector<Expr> operands = part->operands;
      if (operands.empty() || !is_lvalue(part)) return fold(part);
      operands[0] = in_path(operands[0]);
      if (const Expr index = operands.size() > 1 ? fold(operands[1]) : nullptr; index && index != operands[1])
        operands[1] = access.is_affine ? affine_subscript_index(index) : subscript_index(index, false);
      return with_operands(part, std::move(operands));
    };
    return in_path(access.lvalue);
  }

 private:
  Expr fold(const Expr& expr) {
    if (is_comparison(expr)) return test(expr);
    if (is_logical(expr)) return logical(expr);
    if (is_negation(expr)) {
      const Expr operand = test(expr->operands[0]);
      return literal_truth(operand) ? integer(operand->value == 0 ? 1 : 0) : with_operands(expr, {operand});
    }
    return may_have_pieces(expr) ? remembered(values_, expr, [&] { return piecewise(expr); })
                                 : with_operands_folded(expr);
  }

  Expr with_branches_folded(const Expr& choice) {
    const Expr condition = test(choice->operands[0]);
    if (const auto truth = literal_truth(condition)) {
      const Expr branch = fold(choice->operands[*truth ? 1 : 2]);
      return branch->kind == ExprKind::Convert ? cast_to(choice->type, branch) : branch;
    }
    return with_operands(choice, {condition, fold(choice->operands[1]), fold(choice->operands[2])});
  }

  Expr with_operands_folded(const Expr& expr) {
    if (expr->kind == ExprKind::Conditional) return with_branches_folded(expr);
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands) operand = fold(operand);
    // The result of an index operation may now be computed in `int`, unless it is simplified again.
    const bool is_index = expr->type == index_type() && operands != expr->operands && !has_side_effects(expr);
    const Expr result = with_operands(expr, std::move(operands));
    return is_index ? subscript_index(result, false) : result;
  }

  /// An expression that is true where the condition is.
  Expr test(const Expr& condition) {
    return remembered(tests_, condition, [&] {
      const auto holds = choices_.where_true(condition, statement_);
      if (holds && (holds->is_empty() || instances_.is_subset(*holds)))
        return integer(holds->is_empty() ? 0 : 1);
      return is_comparison(condition) ? with_operands_folded(condition) : fold(condition);
    });
  }

  Expr logical(const Expr& expr) {
    const bool neutral = expr->text == "&&";
    const Expr first = test(expr->operands[0]);
    if (literal_truth(first) == !neutral) return as_truth_value(first);
    const Expr second = test(expr->operands[1]);
    if (literal_truth(first)) return as_truth_value(second);
    return literal_truth(second) == neutral ? as_truth_value(first) : with_operands(expr, {first, second});
  }

  Expr piecewise(const Expr& expr) {
    const auto function = choices_.value(expr, statement_);
    if (!function || function->involves_locals()) return with_operands_folded(expr);
    const Expr index = value_expr(without_idle_pieces(*function, instances_).gist(instances_),
                                  names_of(choices_.scratch_.parameters), statement_.counters);
    return expr->type == index_type() ? index : in_source_type(expr->type, index);
  }

  using Memory = std::vector<std::pair<Expr, Expr>>;

  template <class Compute>
  static Expr remembered(Memory& memory, const Expr& expr, const Compute& compute) {
    for (const auto& [known, result] : memory)
      if (equal(known, expr)) return known == result ? expr : result;
    Expr result = compute();
    memory.emplace_back(expr, result);
    return result;
  }

  Choices& choices_;
  const Statement& statement_;
  isl::set instances_;
  Memory tests_;
  Memory values_;
};

void Choices::settle(Statement& statement) {
  if (statement.domain.intersect_params(scratch_.context).is_empty()) return;
  Folder folder(*this, statement);
  const Stmt body = block({folder.fold(statement.body)});
  statement.body = body->children.size() == 1 ? body->children.front() : body;
  for (Access& access : statement.accesses) {
    access.cells = access.cells.intersect_domain(statement.domain).coalesce();
    if (access.lvalue) access.lvalue = folder.fold_lvalue(access);
  }
  drop_idle_accesses(statement);
}

}  // namespace floe
