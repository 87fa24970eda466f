#include "codegen/lower/unroll.h"

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/copies.h"

namespace floe::lower {
namespace {

/// Whether the first thing that these statements do, in the order given, may be something other than a loop.
bool opens_plainly(std::vector<Stmt> stmts, bool backwards) {
  std::erase_if(stmts, [](const Stmt& stmt) { return stmt->kind == StmtKind::Declare && !stmt->value; });
  if (stmts.empty()) return false;
  const Stmt& first = backwards ? stmts.back() : stmts.front();
  if (first->kind != StmtKind::If) return first->kind != StmtKind::Range;
  return std::ranges::any_of(first->children,
                             [&](const Stmt& branch) { return opens_plainly(branch->children, backwards); });
}

/// Whether a run of loop-free statements continues into this one from either side. A guard does not end
/// a run, and only whole runs are proved to jam.
bool is_inside_run(const std::vector<Stmt>& siblings, std::vector<Stmt>::const_iterator stmt) {
  return (opens_plainly({*stmt}, false) && opens_plainly({siblings.begin(), stmt}, true)) ||
         (opens_plainly({*stmt}, true) && opens_plainly({stmt + 1, siblings.end()}, false));
}

class Unroller {
 public:
  Unroller(const Stmt& body, Strip strip, const Unrolling& how, std::vector<Substitution> renamings)
      : strip_(std::move(strip)),
        is_vector_code_(how.is_vector_code),
        writes_(body),
        is_triangle_(body),
        replicated_(declared_in(body)),
        renamings_(std::move(renamings)) {
    for (const auto& entry : renamings_.front()) replicated_.insert(entry.first);
  }

  Stmt copy_after_copy(const Stmt& stmt) {
    std::vector<Stmt> copies;
    for (int copy = 0; copy < strip_.width; ++copy) {
      const auto shift = [&](const Expr& expr) { return strip_.at(expr, copy); };
      copies.push_back(copy_of(stmt, shift, renamings_[copy], "_" + std::to_string(copy)));
    }
    return block(copies);
  }

  Stmt jam(const Stmt& scope) {
    if (has_moving_pieces(scope, strip_.counter)) return copy_after_copy(scope);
    std::vector<Stmt> result;
    std::vector<Stmt> run;
    const std::vector<Stmt>& children = scope->children;
    for (auto next = children.begin(); next != children.end(); ++next) {
      const Stmt& child = *next;
      if (!is_shared(child, children.size() == 1) || is_inside_run(children, next)) {
        run.push_back(child);
        continue;
      }
      result.push_back(copy_run(std::exchange(run, {})));
      result.push_back(child->kind == StmtKind::Range ? jam_loop(child) : jam_choice(child));
    }
    result.push_back(copy_run(run));
    return block(result);
  }

 private:
  [[nodiscard]] bool moves(const Stmt& loop) const {
    return mentions(loop->value, strip_.counter) || mentions(loop->limit, strip_.counter);
  }

  [[nodiscard]] bool is_shared(const Stmt& stmt, bool is_alone) const {
    if (stmt->kind == StmtKind::If) {
      if (!writes_.spares(stmt->condition)) return false;
      if (mentions(stmt->condition, strip_.counter))
        return contains_range(stmt) && strip_.throughout(stmt->condition);
      return is_alone || contains_range(stmt);
    }
    if (stmt->kind != StmtKind::Range || !writes_.spares(stmt->value) || !writes_.spares(stmt->limit))
      return false;
    // Each vector has cut its own triangles, at points that its neighbour's phases do not respect.
    return !moves(stmt) || (!is_vector_code_ && is_triangle_(stmt));
  }

  /// Vectors side by side use the same scalars. Taking them statement by statement keeps few of those
  /// live, and changes nothing if each copy writes only its own variables.
  Stmt copy_run(const std::vector<Stmt>& run) {
    const Writes writes(block(run));
    const auto is_own = [&](const Variable& root) {
      return replicated_.contains(root) && root->type->kind != TypeKind::Pointer;
    };
    if (!is_vector_code_ || contains_expr(block(run), is_observable) || writes.anywhere ||
        !std::ranges::all_of(writes.roots, is_own))
      return copy_after_copy(block(run));
    std::vector<Stmt> copies;
    for (const Stmt& stmt : run) copies.push_back(copy_after_copy(stmt));
    return block(copies);
  }

  static bool is_observable(const Expr& expr) {
    return expr->type->is_volatile || (expr->callee && expr->callee->effects == Effects::Stream);
  }

  Stmt jam_choice(const Stmt& choice) {
    const Stmt then = jam(choice->children[0]);
    if (!mentions(choice->condition, strip_.counter))
      return with_children(choice, {then, jam(choice->children[1])});
    return if_then(strip_.throughout(choice->condition), then, copy_after_copy(choice));
  }

  Stmt jam_loop(const Stmt& loop) {
    const Stmt body = jam(loop->children[0]);
    if (!moves(loop)) return with_children(loop, {body});
    const Triangle triangle = cut_triangle(loop, strip_);
    const Stmt common = triangle.common ? with_children(triangle.common, {body}) : nullptr;
    return block({triangle.cuts, each_alone(triangle.before), common, each_alone(triangle.after)});
  }

  /// A loop over the copies, unless the statement needs their variables.
  Stmt each_alone(const Stmt& stmt) {
    if (!stmt) return nullptr;
    Variables outside = replicated_;
    for (const Variable& variable : declared_in(stmt)) outside.erase(variable);
    if (mentions_any(stmt, outside)) return copy_after_copy(stmt);
    const Variable each = make_variable(strip_.counter->name + "_each", index_type());
    const Expr first = reference(strip_.counter);
    return range(each, first, strip_.at(first, strip_.width), strip_.step,
                 copy_at(stmt, strip_.counter, reference(each)));
  }

  Strip strip_;
  bool is_vector_code_;
  Writes writes_;
  TriangleTest is_triangle_;
  Variables replicated_;
  std::vector<Substitution> renamings_;
};

}  // namespace

Stmt unroll(const Stmt& body, const Strip& strip, const Unrolling& how, std::vector<Substitution> renamings) {
  if (strip.width == 1) return copy_of(body, std::identity(), renamings.front());
  Unroller unroller(body, strip, how, std::move(renamings));
  return how.jam ? unroller.jam(block({body})) : unroller.copy_after_copy(body);
}

}  // namespace floe::lower
