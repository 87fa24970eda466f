#include "codegen/lower/rotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ast/index.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/trips.h"

namespace floe::lower {
namespace {

/// The element at which a vector in memory starts; null for any other expression.
Expr first_cell(const Expr& expr) {
  if (!is_vector_in_memory(expr)) return nullptr;
  Expr address = expr->operands[0];
  while (address->kind == ExprKind::Cast) address = address->operands[0];
  const bool is_element =
      address->text == "&" && address->operands.size() == 1 && address->operands[0]->kind == ExprKind::Index;
  return is_element ? address->operands[0] : nullptr;
}

Expr stored_cell(const Stmt& stmt) {
  const bool is_plain =
      stmt->kind == StmtKind::Expression && stmt->value->kind == ExprKind::Assign && stmt->value->text == "=";
  return is_plain ? first_cell(stmt->value->operands[0]) : nullptr;
}

/// Whether two rows of one array differ by a constant in some subscript.
bool are_apart(const Expr& a, const Expr& b) {
  if (a->kind != ExprKind::Index || b->kind != ExprKind::Index) return false;
  return index_constant(index_subtract(a->operands[1], b->operands[1])).value_or(0) != 0 ||
         are_apart(a->operands[0], b->operands[0]);
}

/// Lanes `offset` and on of the first vector, then the first lanes of the second.
Expr shifted(const Expr& low, const Expr& high, std::int64_t offset) {
  std::vector<std::int64_t> lanes(low->type->extent->value);
  std::iota(lanes.begin(), lanes.end(), offset);
  return verbatim(fmt::format("__builtin_shufflevector($0, $1, {})", fmt::join(lanes, ", ")), low->type,
                  {low, high});
}

/// One row of a temporary in one loop. Its vectors are numbered from the first that a trip stores.
class Rotation {
 public:
  Rotation(const Stmt& loop, const Expr& first_store)
      : loop_(loop),
        cell_(first_cell(first_store)),
        type_(first_store->type),
        lanes_(type_->extent->value),
        root_(root_variable(cell_)) {}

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
    if (!is_possible_ || stored_ * lanes_ != loop_->step || carried() == 0 ||
        *cell_->facts.lifetime > carried() * lanes_)
      return std::nullopt;
    for (std::int64_t k = -carried(); k < 0; ++k)
      result.push_back(evaluate(assign("=", vector(k), vector(k + stored_))));
    return result;
  }

  /// The cells before the furthest one that is read may not exist.
  Stmt fill() {
    std::vector<Stmt> steps;
    for (std::int64_t k = -carried(); k < 0; ++k) {
      std::vector<Expr> elements;
      for (std::int64_t offset = k * lanes_; offset < (k + 1) * lanes_; ++offset)
        elements.push_back(offset < -reach_ ? integer(0) : cell_at(loop_->value, offset));
      steps.push_back(declare(vector(k)->variable, k * lanes_ < -reach_
                                                       ? vector_literal(type_, elements)
                                                       : vector_at(type_, elements.front())));
    }
    return block(steps);
  }

  /// `end` is the counter's value after at least one trip.
  Stmt spill(const Expr& end) {
    std::vector<Stmt> steps;
    for (std::int64_t k = -carried(); k < 0; ++k)
      steps.push_back(evaluate(assign("=", vector_at(type_, cell_at(end, k * lanes_)), vector(k))));
    return block(steps);
  }

 private:
  [[nodiscard]] std::int64_t carried() const { return (reach_ + lanes_ - 1) / lanes_; }

  [[nodiscard]] Expr cell_at(const Expr& counter, std::int64_t offset) const {
    return subscript(cell_->operands[0],
                     index_add(substitute_index(cell_->operands[1], loop_->variable, counter), offset));
  }

  [[nodiscard]] std::optional<std::int64_t> offset_of(const Expr& cell) const {
    if (!cell || !equal(cell->operands[0], cell_->operands[0])) return std::nullopt;
    return index_constant(index_subtract(cell->operands[1], cell_->operands[1]));
  }

  Expr vector(std::int64_t number) {
    Variable& variable = vectors_[number];
    if (!variable) {
      const Expr& row = cell_->operands[0];
      const auto line = row->kind == ExprKind::Index ? index_constant(row->operands[1]) : std::nullopt;
      const std::string stem = root_->name + (line >= 0 ? "_" + std::to_string(*line) : "");
      variable = number < 0
                     ? make_variable(fmt::format("{}_back{}", stem, -number), type_)
                     : make_constant(stem + "_now" + (number > 0 ? std::to_string(number) : ""), type_);
    }
    return reference(variable);
  }

  Stmt rewrite_statement(const Stmt& stmt) {
    const auto offset = offset_of(stored_cell(stmt));
    if (!offset) return map_exprs(stmt, [&](const Expr& expr) { return rewrite_reads(expr); });
    const Expr value = rewrite_reads(stmt->value->operands[1]);
    is_possible_ = is_possible_ && offset == stored_ * lanes_ && same_type(stmt->value->type, type_);
    return declare(vector(stored_++)->variable, value);
  }

  Expr rewrite_reads(const Expr& expr) {
    if (const auto offset = offset_of(first_cell(expr))) return read(expr, *offset);
    if (expr->kind == ExprKind::Index && root_variable(expr) == root_ &&
        are_apart(expr->operands[0], cell_->operands[0]))
      return expr;
    const bool is_conditional =
        expr->kind == ExprKind::Conditional || expr->text == "&&" || expr->text == "||";
    if (expr->variable == root_ || (is_conditional && mentions(expr, root_)) ||
        (is_store(expr) && offset_of(first_cell(expr->operands[0]))))
      is_possible_ = false;
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands) operand = rewrite_reads(operand);
    return with_operands(expr, std::move(operands));
  }

  Expr read(const Expr& load, std::int64_t offset) {
    is_possible_ = is_possible_ && offset + lanes_ <= stored_ * lanes_ && same_type(load->type, type_);
    reach_ = std::max(reach_, -offset);
    const std::int64_t lane = (offset % lanes_ + lanes_) % lanes_;
    const std::int64_t low = (offset - lane) / lanes_;
    return lane == 0 ? vector(low) : shifted(vector(low), vector(low + 1), lane);
  }

  Stmt loop_;
  Expr cell_;  ///< Where vector 0 starts.
  Type type_;
  std::int64_t lanes_;
  Variable root_;
  std::map<std::int64_t, Variable> vectors_;
  std::int64_t stored_ = 0;  ///< Vectors, so far.
  std::int64_t reach_ = 0;   ///< How many cells before vector 0 are read.
  bool is_possible_ = true;
};

bool may_rotate(const Stmt& loop) {
  const auto leaves = [](const Stmt& part) {
    return part->kind == StmtKind::Break || part->kind == StmtKind::Continue;
  };
  return loop->kind == StmtKind::Range && loop->step > 1 && !loop->marks.parallel && !loop->marks.is_dealt &&
         !contains_stmt(loop, leaves);
}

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
  const Stmt all = block({block(before), with_children(loop, {block(body)}), block(after)});
  const Expr runs = Trips::of(loop).at_least(1);
  return runs ? if_then(runs, all) : all;
}

}  // namespace
}  // namespace floe::lower

namespace floe {

Stmt with_rotating_registers(const Stmt& code) { return block({rewrite_stmts(code, lower::rotated)}); }

}  // namespace floe
