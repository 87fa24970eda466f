#include "codegen/openmp/threads.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

bool is_parallel_loop(const Stmt& stmt) { return stmt->kind == StmtKind::Range && stmt->marks.parallel; }

bool has_role(const Stmt& stmt, Role role) { return stmt->kind == StmtKind::Section && stmt->role == role; }

/// Whether a team that runs this must do so together.
bool involves_team(const Stmt& stmt) {
  return contains_stmt(stmt, [](const Stmt& part) {
    return is_parallel_loop(part) || has_role(part, Role::EveryThread) || has_role(part, Role::Exclusive);
  });
}

std::string clauses(const LoopMarks& marks) {
  return (marks.collapse > 1 ? fmt::format(" collapse({})", marks.collapse) : "") +
         (marks.schedule.empty() ? "" : fmt::format(" schedule({})", marks.schedule));
}

/// A pragma must come straight before its loop, so the loop's comment goes before both.
Stmt under_pragma(const std::string& pragma, const Stmt& loop) {
  StmtNode bare = *loop;
  bare.comment.clear();
  StmtNode line = *directive(pragma, make_stmt(std::move(bare)));
  line.comment = loop->comment;
  return make_stmt(std::move(line));
}

Stmt structured(const std::string& pragma, const Stmt& body) {
  const std::vector<Stmt> statements = block({body})->children;
  const bool is_one = statements.size() == 1 && statements[0]->kind != StmtKind::Declare &&
                      statements[0]->kind != StmtKind::Directive;
  return is_one ? under_pragma(pragma, statements[0]) : directive(pragma, block(statements));
}

class Threader {
 public:
  Threader(const Stmt& code, const LoopsConflict& conflict) : conflict_(conflict) {
    visit_exprs(code, [&](const Expr& expr) {
      if (is_store(expr) || expr->kind == ExprKind::Verbatim)
        for (const Expr& operand :
             std::span(expr->operands).first(is_store(expr) ? 1 : expr->operands.size()))
          changing_.insert(root_variable(operand));
    });
  }

  /// Code that one thread runs.
  Stmt serial(const Stmt& stmt) {
    if (stmt->kind == StmtKind::Block) return serial_block(stmt->children);
    if (is_parallel_loop(stmt))
      return under_pragma("#pragma omp parallel for" + clauses(stmt->marks), with_serial_body(stmt));
    if (has_role(stmt, Role::Team))
      return directive("#pragma omp parallel", together(stmt->children[0]->children, true));
    if (has_role(stmt, Role::Atomic)) return atomic(stmt->children[0]);
    return stmt->kind == StmtKind::Section ? serial(stmt->children[0]) : with_serial_body(stmt);
  }

 private:
  Stmt with_serial_body(const Stmt& stmt) {
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = serial(child);
    return with_children(stmt, std::move(children));
  }

  static Stmt atomic(const Stmt& body) {
    const Expr& store = body->children.front()->value;
    return structured(body->children.size() == 1 && store->text != "=" ? "#pragma omp atomic"
                                                                       : "#pragma omp critical(floe_merge)",
                      body);
  }

  Stmt serial_block(std::span<const Stmt> statements) {
    std::vector<Stmt> result;
    while (!statements.empty()) {
      const std::size_t length = region_length(statements);
      result.push_back(length > 0 ? region(statements.first(length)) : serial(statements.front()));
      statements = statements.subspan(std::max<std::size_t>(length, 1));
    }
    return block(result);
  }

  /// How many of the statements one region should enclose; 0 if it would save no start of threads.
  [[nodiscard]] std::size_t region_length(std::span<const Stmt> statements) const {
    if (!involves_team(statements.front())) return 0;
    std::size_t length = 0;
    for (std::size_t k = 0; k < statements.size() && fits_in_region(statements[k]); ++k) {
      // A constant declared inside the region would be out of reach after it.
      if (statements[k]->kind == StmtKind::Declare && statements[k]->value) break;
      if (involves_team(statements[k])) length = k + 1;
    }
    return length == 1 && (is_parallel_loop(statements.front()) || statements.front()->kind == StmtKind::If)
               ? 0
               : length;
  }

  /// Whether every thread finds the same value whenever it looks.
  [[nodiscard]] bool is_uniform(const Expr& expr) const {
    return !contains(expr, [&](const Expr& part) {
      if (part->variable)
        return changing_.contains(part->variable) || part->variable->is_addressed || part->type->is_volatile;
      return part->kind == ExprKind::Index || part->kind == ExprKind::Member ||
             part->kind == ExprKind::Verbatim || (part->kind == ExprKind::Unary && part->text == "*") ||
             (part->callee && !part->callee->helper);
    });
  }

  /// A bound that data give comes marked, since nothing changes those data.
  [[nodiscard]] bool is_uniform(const Stmt& declaration) const {
    if (declaration->role == Role::EveryThread) return true;
    return declaration->value && !changing_.contains(declaration->variable) && is_uniform(declaration->value);
  }

  [[nodiscard]] bool fits_in_region(const Stmt& stmt) const {
    if (is_parallel_loop(stmt)) return true;
    if (stmt->kind == StmtKind::Declare) return !stmt->value || is_uniform(stmt);
    if (!involves_team(stmt)) {
      bool has_effects = contains_stmt(stmt, [](const Stmt& part) {
        return part->kind == StmtKind::Break || part->kind == StmtKind::Continue;
      });
      // These must stay on the calling thread.
      visit_exprs(stmt, [&](const Expr& expr) {
        has_effects = has_effects ||
                      (expr->callee && expr->callee->effects != Effects::None && expr->location.file) ||
                      (expr->variable && expr->variable->storage == Storage::ThreadLocal);
      });
      return !has_effects;
    }
    const bool is_replicable = stmt->kind == StmtKind::Block || stmt->kind == StmtKind::Range ||
                               has_role(stmt, Role::Whole) ||
                               (stmt->kind == StmtKind::If && is_uniform(stmt->condition));
    return is_replicable &&
           std::ranges::all_of(stmt->children, [&](const Stmt& child) { return fits_in_region(child); });
  }

  Stmt region(std::span<const Stmt> statements) {
    std::vector<Stmt> shared;
    const Stmt body = without_shared_declarations(block({statements.begin(), statements.end()}), shared);
    shared.push_back(directive("#pragma omp parallel", together(body->children, true)));
    return block(shared);
  }

  /// What the sequential part of a region declares, all threads must see.
  Stmt without_shared_declarations(const Stmt& stmt, std::vector<Stmt>& shared) const {
    if (stmt->kind == StmtKind::Declare && !stmt->value) {
      if (!std::ranges::contains(shared, stmt->variable, &StmtNode::variable)) shared.push_back(stmt);
      return block({});
    }
    if (is_parallel_loop(stmt) || !involves_team(stmt)) return stmt;
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = without_shared_declarations(child, shared);
    return with_children(stmt, std::move(children));
  }

  /// Code that every thread of a team runs. With `is_last`, the barrier that ends the region comes next.
  Stmt together(const std::vector<Stmt>& statements, bool is_last) {
    std::vector<Stmt> result;
    std::vector<Stmt> alone;
    std::vector<int> unfinished;  // The loops that some thread may still be in.
    const auto flush = [&](bool is_at_end) {
      if (!alone.empty())
        result.push_back(
            structured(is_at_end ? "#pragma omp single nowait" : "#pragma omp single", serial(block(alone))));
      alone.clear();
    };
    for (std::size_t k = 0; k < statements.size(); ++k) {
      const Stmt& stmt = statements[k];
      const std::span<const Stmt> rest = std::span(statements).subspan(k + 1);
      const auto uses_it = [&](const Stmt& later) { return mentions(later, stmt->variable); };
      if (stmt->kind == StmtKind::Declare &&
          std::any_of(std::ranges::find_if(rest, involves_team), rest.end(), uses_it)) {
        result.push_back(stmt);
      } else if (!involves_team(stmt)) {
        alone.push_back(stmt);
      } else {
        flush(false);
        result.push_back(is_parallel_loop(stmt) ? shared_loop(stmt, rest, is_last, unfinished)
                                                : replicated(stmt, is_last && rest.empty()));
      }
    }
    flush(is_last);
    return block(result);
  }

  Stmt shared_loop(const Stmt& loop, std::span<const Stmt> rest, bool is_last, std::vector<int>& unfinished) {
    unfinished.push_back(loop->loop);
    const auto is_independent = [&](int earlier) { return !conflict_(earlier, rest.front()->loop); };
    const auto is_merge = [](const Stmt& stmt) {
      return has_role(stmt, Role::Exclusive) || has_role(stmt, Role::EveryThread);
    };
    const bool goes_on =
        (is_last && std::ranges::all_of(rest, is_merge)) ||
        (!rest.empty() && is_parallel_loop(rest.front()) && std::ranges::all_of(unfinished, is_independent));
    if (!goes_on) unfinished.clear();
    return under_pragma("#pragma omp for" + clauses(loop->marks) + (goes_on ? " nowait" : ""),
                        with_serial_body(loop));
  }

  Stmt replicated(const Stmt& stmt, bool is_last) {
    if (has_role(stmt, Role::EveryThread)) return serial(stmt->children[0]);
    if (has_role(stmt, Role::Exclusive))
      return structured("#pragma omp critical(floe_merge)", serial(stmt->children[0]));
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = together(child->children, is_last && stmt->kind != StmtKind::Range);
    return stmt->kind == StmtKind::Section ? children[0] : with_children(stmt, std::move(children));
  }

  const LoopsConflict& conflict_;
  std::set<Variable> changing_;
};

}  // namespace

Stmt with_openmp(const Stmt& code, const LoopsConflict& conflict) {
  return Threader(code, conflict).serial(code);
}

}  // namespace floe
