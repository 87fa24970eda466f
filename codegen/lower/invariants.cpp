#include "codegen/lower/invariants.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

/// More than this would be copied to the stack, which saves no load.
constexpr int kMostConstants = 32;

/// Hides how a pointer was made. gcc would otherwise add each row's offset to the subscript anew.
const auto kRow =
    std::make_shared<const Helper>(Helper{"floe_row", "#define floe_row(p) __builtin_assume_aligned(p, 1)"});

/// The terms of an index expression, each with its sign.
void collect_terms(const Expr& index, int sign, std::vector<Expr>& terms) {
  const bool is_sum = index->type == index_type() && index->kind == ExprKind::Binary &&
                      (index->text == "+" || index->text == "-");
  if (!is_sum) return terms.push_back(sign > 0 ? index : index_subtract(integer(0), index));
  collect_terms(index->operands[0], sign, terms);
  collect_terms(index->operands[1], index->text == "+" ? sign : -sign, terms);
}

class Hoister {
 public:
  explicit Hoister(const Stmt& loop)
      : loop_(loop),
        changed_(variables_changed_in(loop)),
        numbering_(loop->loop),
        has_vectors_(contains_expr(loop, is_vector)) {}

  Hoisted hoist() {
    // A name that a sure use calls for serves the uses before it too.
    for (const Stmt& stmt : loop_->children[0]->children)
      if (is_simple(stmt)) hoisted(stmt->value, {});
    const Stmt body =
        map_exprs(loop_->children[0], [&](const Expr& expr) { return hoisted(expr, {.is_sure = false}); });
    return {block({block(values_), block(rows_)}), with_children(loop_, {body})};
  }

 private:
  [[nodiscard]] bool is_invariant(const Expr& expr) const {
    if (changed_.contains(expr->variable) || is_store(expr) || expr->type->is_volatile ||
        expr->kind == ExprKind::Verbatim || (reads_memory(expr) && !is_steady(expr, loop_->loop)))
      return false;
    return std::all_of(expr->operands.rbegin(), expr->operands.rend(),
                       [&](const Expr& operand) { return is_invariant(operand); });
  }

  /// The C compiler knows by itself that a constant table does not change.
  static bool is_out_of_compilers_reach(const Expr& part) {
    const Variable table = holder(part);
    if (table && table->type->kind == TypeKind::Array && part->type->is_const) return false;
    return reads_memory(part) || (part->callee && !part->callee->helper);
  }

  Expr hoisted(const Expr& expr, Position position) {
    const Type type = position.is_place ? nullptr : type_to_hold(expr);
    if (type && is_invariant(expr) && contains(expr, is_out_of_compilers_reach)) {
      Expr& name = names_[{numbering_.of(expr), -1}];
      if (!name && position.is_sure && std::ssize(values_) < kMostConstants) {
        const std::string text = reads_memory(expr) ? identifier_from(to_c(expr)) : "value";
        values_.push_back(declare(make_constant(expr->variable ? text + "_value" : text, type), expr));
        name = reference(values_.back()->variable);
      }
      return name ? name : expr;
    }
    const Expr inside =
        map_operands(expr, position, [&](const Expr& part, Position at) { return hoisted(part, at); });
    const bool is_in_row = expr->kind == ExprKind::Index && is_lane_type(expr->type) &&
                           !is_vector(expr->operands[0]) && is_invariant(expr->operands[0]) &&
                           !is_invariant(expr->operands[1]);
    return is_in_row ? through_row(expr->operands[0], inside, position) : inside;
  }

  /// A multiple of an outer counter comes from skewing, and might take the pointer outside the array.
  [[nodiscard]] bool selects_row(const Expr& term) const {
    const auto is_counter = [&](const Expr& part) {
      return part->variable && !part->variable->location.file &&
             index_coefficient(term, part->variable).value_or(0) != 0;
    };
    return is_invariant(term) && !index_constant(term) && !contains(term, is_counter);
  }

  /// `a[i * n + j]` or `a[i][j]` as `a_0[j]`. Scalar code keeps its subscripts unless they load the row.
  Expr through_row(const Expr& base, const Expr& cell, Position position) {
    if (!has_vectors_ && !contains(base, reads_memory)) return cell;
    std::vector<Expr> terms;
    collect_terms(cell->operands[1], 1, terms);
    Expr offset = integer(0);
    for (const Expr& term : terms)
      if (base->type->kind == TypeKind::Pointer && selects_row(term)) offset = index_add(offset, term);
    const bool has_offset = index_constant(offset) != 0;
    if (!has_offset && base->variable && !reads_memory(base)) return cell;
    offsets_.push_back(offset);
    Expr& row = names_[{numbering_.of(base), numbering_.of(offset)}];
    if (!row && position.is_sure) {
      const std::string stem = stem_of(base);
      rows_.push_back(declare(
          make_variable(stem + "_" + std::to_string(counts_[stem]++), pointer_to(base->type->element)),
          has_offset ? call_helper(kRow, pointer_to(void_type()), {unary("&", subscript(base, offset))})
                     : base));
      row = reference(rows_.back()->variable);
    }
    const Expr& index = cell->operands[1];
    return row ? with_operands(cell, {row, has_offset ? index_subtract(index, offset) : index}) : cell;
  }

  Stmt loop_;
  Variables changed_;
  Numbering numbering_;
  bool has_vectors_;
  std::vector<Expr> offsets_;  ///< Kept alive for `numbering_`.
  std::map<std::pair<int, int>, Expr> names_;
  std::map<std::string, int> counts_;
  std::vector<Stmt> values_;
  std::vector<Stmt> rows_;
};

}  // namespace

Hoisted without_invariants(const Stmt& loop) {
  const Stmt& body = loop->children[0];
  const bool has_facts = contains_expr(body, [&](const Expr& part) { return is_steady(part, loop->loop); });
  if (!has_facts || !stores_to_memory(body) || may_stop(body)) return {block({}), loop};
  return Hoister(loop).hoist();
}

}  // namespace floe::lower
