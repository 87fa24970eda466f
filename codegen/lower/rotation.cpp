#include "codegen/lower/rotation.h"

#include <algorithm>

#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/rotating_vectors.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/trips.h"

namespace floe::lower {
namespace {

/// The element at which a vector in memory starts; null for any other expression.
Expr start_of(const Expr& expr) {
  const Expr cell = is_vector_in_memory(expr) ? first_cell(expr) : nullptr;
  return cell && cell->kind == ExprKind::Index ? cell : nullptr;
}

Expr stored_cell(const Stmt& stmt) {
  const bool is_plain =
      stmt->kind == StmtKind::Expression && stmt->value->kind == ExprKind::Assign && stmt->value->text == "=";
  return is_plain ? start_of(stmt->value->operands[0]) : nullptr;
}

/// Whether two rows of one array differ by a constant in some subscript.
bool are_apart(const Expr& a, const Expr& b) {
  if (a->kind != ExprKind::Index || b->kind != ExprKind::Index) return false;
  return index_constant(index_subtract(a->operands[1], b->operands[1])).value_or(0) != 0 ||
         are_apart(a->operands[0], b->operands[0]);
}

std::string name_of_row(const Expr& cell) {
  const Expr& row = cell->operands[0];
  const auto line = row->kind == ExprKind::Index ? index_constant(row->operands[1]) : std::nullopt;
  return root_variable(cell)->name + (line >= 0 ? "_" + std::to_string(*line) : "");
}

/// One row of a temporary in one loop. Its vectors are numbered from the first that a trip stores.
class Rotation {
 public:
  Rotation(const Stmt& loop, const Expr& first_store)
      : loop_(loop),
        cell_(start_of(first_store)),
        type_(first_store->type),
        lanes_(type_->extent->value),
        root_(root_variable(cell_)),
        vectors_(name_of_row(cell_), type_) {}

  /// The loop's statements without the row, if they touch it only in ways that rotation can serve.
  std::optional<std::vector<Stmt>> rewrite_body(const std::vector<Stmt>& body) {
    const Writes writes(loop_->children[0]);
    const auto is_fixed = [&](const Expr& part) {
      return part->variable == root_ || !writes.roots.contains(part->variable);
    };
    if (index_coefficient(cell_->operands[1], loop_->variable) != 1 ||
        mentions(cell_->operands[0], loop_->variable) || contains(cell_, std::not_fn(is_fixed)) ||
        declared_in(loop_).contains(root_))
      return std::nullopt;
    std::vector<Stmt> result;
    for (const Stmt& stmt : body) {
      // A read under a condition need not lie within the array.
      if (stmt->kind > StmtKind::Declare && mentions(stmt, root_)) return std::nullopt;
      result.push_back(stmt->kind > StmtKind::Declare ? stmt : rewrite_statement(stmt));
    }
    if (!is_possible_ || stored_ * lanes_ != loop_->step || vectors_.carried() == 0 ||
        *cell_->facts.lifetime > vectors_.carried() * lanes_)
      return std::nullopt;
    return block({block(result), vectors_.advance(stored_)})->children;
  }

  /// The cells before the furthest one that is read may not exist.
  Stmt fill() {
    std::vector<Stmt> steps;
    for (std::int64_t k = -vectors_.carried(); k < 0; ++k) {
      std::vector<Expr> elements;
      for (std::int64_t offset = k * lanes_; offset < (k + 1) * lanes_; ++offset)
        elements.push_back(offset < -vectors_.reach() ? integer(0) : cell_at(loop_->value, offset));
      steps.push_back(declare(vectors_.at(k)->variable, k * lanes_ < -vectors_.reach()
                                                            ? vector_literal(type_, elements)
                                                            : vector_at(type_, elements.front())));
    }
    return block(steps);
  }

  /// `end` is the counter's value after at least one trip.
  Stmt spill(const Expr& end) {
    std::vector<Stmt> steps;
    for (std::int64_t k = -vectors_.carried(); k < 0; ++k)
      steps.push_back(evaluate(assign("=", vector_at(type_, cell_at(end, k * lanes_)), vectors_.at(k))));
    return block(steps);
  }

 private:
  [[nodiscard]] Expr cell_at(const Expr& counter, std::int64_t offset) const {
    return subscript(cell_->operands[0],
                     index_add(substitute_index(cell_->operands[1], loop_->variable, counter), offset));
  }

  [[nodiscard]] std::optional<std::int64_t> offset_of(const Expr& cell) const {
    if (!cell || !equal(cell->operands[0], cell_->operands[0])) return std::nullopt;
    return index_constant(index_subtract(cell->operands[1], cell_->operands[1]));
  }

  Stmt rewrite_statement(const Stmt& stmt) {
    const auto offset = offset_of(stored_cell(stmt));
    if (!offset) return map_exprs(stmt, [&](const Expr& expr) { return rewrite_reads(expr); });
    const Expr value = rewrite_reads(stmt->value->operands[1]);
    is_possible_ = is_possible_ && offset == stored_ * lanes_ && same_type(stmt->value->type, type_);
    return declare(vectors_.at(stored_++)->variable, value);
  }

  Expr rewrite_reads(const Expr& expr) {
    if (const auto offset = offset_of(start_of(expr))) return read(expr, *offset);
    if (expr->kind == ExprKind::Index && root_variable(expr) == root_ &&
        are_apart(expr->operands[0], cell_->operands[0]))
      return expr;
    if (expr->variable == root_ || (may_skip_operands(expr) && mentions(expr, root_)) ||
        (is_store(expr) && offset_of(start_of(expr->operands[0]))))
      is_possible_ = false;
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands) operand = rewrite_reads(operand);
    return with_operands(expr, std::move(operands));
  }

  Expr read(const Expr& load, std::int64_t offset) {
    is_possible_ = is_possible_ && offset + lanes_ <= stored_ * lanes_ && same_type(load->type, type_);
    return vectors_.read(offset);
  }

  Stmt loop_;
  Expr cell_;  ///< Where vector 0 starts.
  Type type_;
  std::int64_t lanes_;
  Variable root_;
  RotatingVectors vectors_;
  std::int64_t stored_ = 0;  ///< Vectors, so far.
  bool is_possible_ = true;
};

Stmt rotated(const Stmt& loop) {
  if (!may_rotate(loop)) return loop;
  std::vector<Stmt> body = loop->children[0]->children;
  std::vector<Rotation> rotations;
  for (std::size_t k = 0; k < body.size(); ++k) {
    const Expr cell = stored_cell(body[k]);
    if (!cell || !cell->facts.lifetime) continue;
    Rotation rotation(loop, body[k]->value->operands[0]);
    if (auto rewritten = rotation.rewrite_body(body)) {
      body = std::move(*rewritten);
      rotations.push_back(std::move(rotation));
    }
  }
  if (rotations.empty()) return loop;
  const Variable end = make_constant(loop->variable->name + "_end", index_type());
  const Expr trips = index_binary("/", index_add(index_subtract(loop->limit, loop->value), loop->step - 1),
                                  integer(loop->step));
  std::vector<Stmt> before;
  std::vector<Stmt> after{declare(end, index_add(loop->value, index_multiply(trips, integer(loop->step))))};
  for (Rotation& rotation : rotations) {
    before.push_back(rotation.fill());
    after.push_back(rotation.spill(reference(end)));
  }
  return if_entered(with_children(loop, {block(body)}), block(before), block(after));
}

}  // namespace
}  // namespace floe::lower

namespace floe {

Stmt with_rotating_registers(const Stmt& code) { return block({rewrite_stmts(code, lower::rotated)}); }

}  // namespace floe
