#include "codegen/lower/share_loads.h"

#include <algorithm>

#include "ast/build.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

/// Whether the statement sets a vector variable, which no address depends on, and does nothing else.
bool sets_only_a_vector(const Stmt& stmt) {
  const Expr& value = stmt->value;
  if (stmt->kind == StmtKind::Declare)
    return stmt->variable->type->kind == TypeKind::Vector && !has_side_effects(value);
  return stmt->kind == StmtKind::Expression && value->kind == ExprKind::Assign && is_vector(value) &&
         value->operands[0]->variable && !has_side_effects(value->operands[1]);
}

void collect_sure_loads(const Expr& expr, std::vector<Expr>& loads) {
  if (!expr || expr->kind == ExprKind::Conditional) return;
  if (is_vector_in_memory(expr)) loads.push_back(expr);
  for (const Expr& operand : expr->operands) collect_sure_loads(operand, loads);
}

class BlockSharer {
 public:
  Stmt share(const Stmt& scope) {
    const std::vector<Stmt>& children = scope->children;
    for (auto first = children.begin(); first != children.end();) {
      const auto last = std::find_if_not(first, children.end(), sets_only_a_vector);
      share_in_run({first, last});
      first = last;
      if (first != children.end()) result_.push_back(*first++);
    }
    return block(result_);
  }

 private:
  void share_in_run(const std::vector<Stmt>& run) {
    std::vector<Expr> all;
    for (const Stmt& stmt : run) collect_sure_loads(stmt->value, all);
    std::vector<std::pair<Expr, Expr>> names;
    const auto by_name = [&](const Expr& part) {
      const auto found =
          std::ranges::find_if(names, [&](const auto& entry) { return equal(entry.first, part); });
      return found == names.end() ? part : found->second;
    };
    for (const Stmt& stmt : run) {
      std::vector<Expr> own;
      collect_sure_loads(stmt->value, own);
      for (const Expr& load : own) {
        const auto is_same = [&](const Expr& other) { return equal(other, load); };
        if (by_name(load) == load && std::ranges::count_if(all, is_same) > 1)
          names.emplace_back(load, name(load));
      }
      result_.push_back(map_exprs(stmt, [&](const Expr& expr) { return rewrite(expr, by_name); }));
    }
  }

  Expr name(const Expr& load) {
    const Variable root = root_variable(load);
    const std::string stem = root ? root->name : "loaded";
    const Variable variable = make_constant(stem + "_v" + std::to_string(counts_[stem]++), load->type);
    result_.push_back(declare(variable, load));
    return reference(variable);
  }

  std::vector<Stmt> result_;
  std::map<std::string, int> counts_;
};

}  // namespace

Stmt share_loads(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& part) {
    return part->kind == StmtKind::Block ? BlockSharer().share(part) : part;
  });
}

}  // namespace floe::lower
