#include "codegen/lower/prefetch.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/facts.h"
#include "codegen/lower/leading_rows.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/streams.h"

namespace floe::lower {
namespace {

/// The address is formed as an integer, since it may lie outside the array.
const auto kPrefetch = std::make_shared<const Helper>(
    Helper{"floe_prefetch",
           "#define floe_prefetch(base, offset, for_writing) \\\n"
           "  __builtin_prefetch((const void *)((__UINTPTR_TYPE__)(base) + sizeof *(base) * (offset)), "
           "for_writing)"});

/// References a constant apart: `base[offset + d]` for each `d` of `distances`.
struct Group {
  Expr base;
  Expr offset;
  std::set<std::int64_t> distances;
};

class Collector {
 public:
  Collector(const Stmt& loop, const Stmt& body, Prefetch request, std::int64_t strip)
      : loop_(loop), strip_(strip), writes_(body), locals_(declared_in(body)), request_(std::move(request)) {
    scan(body, false);
  }

  [[nodiscard]] Stmt statements(const std::vector<Stmt>& around) const {
    const Writes writes(loop_);
    std::vector<Stmt> result;
    for (const auto& [base, offset, distances] : new_lines(around)) {
      const Expr for_writing = integer(writes.roots.contains(root_variable(base)) ? 1 : 0);
      const std::int64_t cell_bytes = base->type->element->bytes;
      std::int64_t next_line = INT64_MIN;
      for (const std::int64_t distance : distances) {
        if (distance * cell_bytes < next_line) continue;
        next_line = distance * cell_bytes + kLineBytes;
        result.push_back(evaluate(call_helper(
            kPrefetch, void_type(), {base, index_add(offset, distance), for_writing}, Effects::Stream)));
      }
    }
    return block(result);
  }

 private:
  /// A loop along the rows of a stencil finds all but the leading ones in the cache.
  [[nodiscard]] std::vector<Group> new_lines(const std::vector<Stmt>& around) const {
    std::vector<Expr> offsets;
    for (const Group& group : groups_) {
      if (!equal(group.base, groups_.front().base) || index_coefficient(group.offset, loop_->variable) != 1)
        return groups_;
      for (const std::int64_t distance : group.distances)
        offsets.push_back(index_add(group.offset, distance));
    }
    if (offsets.empty()) return {};
    const std::vector<bool> leading = are_leading(offsets, around);
    auto is_leading = leading.begin();
    std::vector<Group> groups = groups_;
    for (Group& group : groups) std::erase_if(group.distances, [&](std::int64_t) { return !*is_leading++; });
    return groups;
  }

  void scan(const Stmt& stmt, bool is_guarded) {
    if (stmt->kind == StmtKind::Range) inner_loops_.push_back(stmt);
    for (const Expr& expr : {stmt->condition, stmt->value})
      if (expr) scan(expr, is_guarded || stmt->kind > StmtKind::If);
    for (const Stmt& child : stmt->children) scan(child, is_guarded || stmt->kind != StmtKind::Block);
    if (stmt->kind == StmtKind::Range) inner_loops_.pop_back();
  }

  void scan(const Expr& expr, bool is_guarded) {
    if (const Expr cell = first_cell(expr)) add(cell, expr->type->bytes, is_guarded);
    if (expr->kind == ExprKind::Index && !expr->type->element) add(expr, expr->type->bytes, is_guarded);
    const bool may_skip = may_skip_operands(expr) || expr->callee;
    for (const Expr& operand : expr->operands) scan(operand, is_guarded || may_skip);
  }

  /// Whether a part of an address can be computed for an iteration that may never come.
  [[nodiscard]] bool is_computable(const Expr& expr, bool is_guarded) const {
    return !mentions_any(expr, locals_) && !has_side_effects(expr) && !contains(expr, [&](const Expr& part) {
      const bool is_risky = is_load(part) || is_risky_division(part) || is_risky_shift(part) ||
                            may_overflow(part) || (part->callee && !part->callee->helper);
      return is_risky && (is_guarded || mentions(part, loop_->variable) || !writes_.spares(part));
    });
  }

  [[nodiscard]] Expr at_first_iterations(Expr expr) const {
    for (auto inner = inner_loops_.rbegin(); inner != inner_loops_.rend(); ++inner)
      expr = substitute_index(expr, (*inner)->variable, (*inner)->value);
    return expr;
  }

  [[nodiscard]] Expr ahead(const Expr& expr) const {
    const Variable& counter = loop_->variable;
    return substitute_index(expr, counter, index_add(reference(counter), request_.distance * loop_->step));
  }

  /// Whether each iteration surely loads the subscript from a list, as in `x[col[j]]`.
  [[nodiscard]] bool is_listed(const Expr& cell, bool is_guarded) const {
    const Expr& subscript = cell->operands[1];
    const auto is_next = [&](const Expr& part) { return is_load(part) && mentions(part, loop_->variable); };
    const auto is_unknown = [&](const Expr& part) {
      return (part->callee && !part->callee->helper) || (is_load(part) && !writes_.spares(part));
    };
    return !is_guarded && inner_loops_.empty() && loop_->step == 1 &&
           cell->operands[0]->type->kind == TypeKind::Pointer && cell->operands[0]->variable &&
           !mentions_any(cell, locals_) && !has_side_effects(cell) && contains(subscript, is_next) &&
           !contains(subscript, is_unknown);
  }

  /// A list can only be read for an iteration that will come.
  [[nodiscard]] Expr ahead_within_loop(const Expr& expr) const {
    const Variable& counter = loop_->variable;
    return substitute_index(
        expr, counter,
        index_min(index_add(reference(counter), request_.distance), index_add(loop_->limit, -strip_)));
  }

  void add(const Expr& cell, std::int64_t bytes, bool is_guarded) {
    const Variable root = root_variable(cell);
    if (!root || root->name != request_.array || cell->type->bytes == 0) return;
    if (is_listed(cell, is_guarded))
      return record(cell->operands[0], ahead_within_loop(cell->operands[1]), 1);
    Expr base = at_first_iterations(cell);
    Expr offset = integer(0);
    Expr scale = integer(1);
    for (bool is_row = true; is_row;
         is_row = base->kind == ExprKind::Index && base->type->kind == TypeKind::Array) {
      if (base->type->kind == TypeKind::Array) {
        if (!base->type->extent || !writes_.spares(base->type->extent)) return;
        scale = index_multiply(scale, base->type->extent);
      }
      if (!is_computable(base->operands[1], is_guarded)) return;
      offset = index_add(index_multiply(base->operands[1], scale), offset);
      base = base->operands[0];
    }
    if (!is_computable(base, is_guarded)) return;
    if (base->type->element->kind == TypeKind::Array) base = cast(pointer_to(cell->type), base);
    record(ahead(base), ahead(offset), std::max(bytes / cell->type->bytes, std::int64_t{1}));
  }

  void record(const Expr& base, const Expr& offset, std::int64_t cells) {
    auto group = std::ranges::find_if(groups_, [&](const Group& known) {
      return equal(known.base, base) && index_constant(index_subtract(offset, known.offset));
    });
    if (group == groups_.end()) group = groups_.insert(group, {base, offset, {}});
    const std::int64_t first = *index_constant(index_subtract(offset, group->offset));
    for (std::int64_t cell = 0; cell < cells; ++cell) group->distances.insert(first + cell);
  }

  Stmt loop_;
  std::int64_t strip_;  ///< The iterations in one trip of the lowered loop.
  Writes writes_;
  Variables locals_;
  Prefetch request_;
  std::vector<Stmt> inner_loops_;
  std::vector<Group> groups_;
};

}  // namespace

Stmt prefetches(const Stmt& loop, const Stmt& body, const std::vector<Stmt>& around, std::int64_t strip) {
  std::vector<Stmt> all;
  for (const Prefetch& request : loop->marks.prefetches)
    all.push_back(Collector(loop, body, request, strip).statements(around));
  return block(all);
}

}  // namespace floe::lower
