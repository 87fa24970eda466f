#include "codegen/lower/row_loads.h"

#include <algorithm>
#include <utility>

#include "ast/index.h"
#include "codegen/lower/alignment.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/macros.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/rotating_vectors.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/streams.h"
#include "codegen/lower/trips.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

/// Of the 32 registers that come with such vectors, this many may hold the last trip's loads.
constexpr std::int64_t kMostCarried = 20;

/// The vectors that each trip surely loads from one row.
struct Row {
  Expr cell;
  Type type;
  std::set<std::int64_t> offsets = {};  ///< From `cell`.

  [[nodiscard]] std::optional<std::int64_t> offset_of(const Expr& load) const {
    const Expr other = is_vector_in_memory(load) ? first_cell(load) : nullptr;
    if (!other || other->kind != ExprKind::Index || !same_type(load->type, type) ||
        !equal(other->operands[0], cell->operands[0]))
      return std::nullopt;
    return index_constant(index_subtract(other->operands[1], cell->operands[1]));
  }

  /// Of the first of the vectors that bring in a trip's new cells.
  [[nodiscard]] std::int64_t front(std::int64_t step) const {
    return *offsets.rbegin() + lanes_of(type) - step;
  }

  /// With no gap between the vectors, every cell that is loaded in their place is one that the trip reads.
  [[nodiscard]] bool gains_by_rotation(std::int64_t step) const {
    const std::int64_t lanes = lanes_of(type);
    const auto leaves_gap = [&](std::int64_t a, std::int64_t b) { return b - a > lanes; };
    return step % lanes == 0 && *offsets.begin() < front(step) &&
           std::ranges::adjacent_find(offsets, leaves_gap) == offsets.end();
  }
};

class RowRotator {
 public:
  explicit RowRotator(const Stmt& loop)
      : loop_(loop), body_(loop->children[0]->children), changed_(variables_changed_in(loop->children[0])) {}

  Stmt rotate() {
    std::int64_t carried = 0;
    for (const Row& row : rows()) {
      if (!row.gains_by_rotation(loop_->step)) continue;
      carried += (row.front(loop_->step) - *row.offsets.begin() - 1) / lanes_of(row.type) + 1;
      if (carried <= kMostCarried) rotate(row);
    }
    if (fills_.empty()) return loop_;
    return if_entered(with_children(loop_, {block(body_)}), block(fills_), nullptr);
  }

 private:
  [[nodiscard]] bool is_candidate(const Expr& part, Position position) const {
    const Expr cell = is_vector_in_memory(part) ? first_cell(part) : nullptr;
    return cell && position.is_sure && !position.is_place && part->type->bytes == kWidestVectorBytes &&
           is_steady(part, loop_->loop) && follows_counter(cell, loop_, changed_);
  }

  [[nodiscard]] std::vector<Row> rows() const {
    std::vector<Row> found;
    visit_sure_parts(loop_->children[0], [&](const Expr& part, Position position) {
      if (!is_candidate(part, position)) return;
      auto row =
          std::ranges::find_if(found, [&](const Row& known) { return known.offset_of(part).has_value(); });
      if (row == found.end()) row = found.insert(row, {first_cell(part), part->type});
      row->offsets.insert(row->offset_of(part).value());
    });
    return found;
  }

  [[nodiscard]] Expr load(const Row& row, const Expr& counter, std::int64_t offset) const {
    const Expr index = substitute_index(row.cell->operands[1], loop_->variable, counter);
    return vector_at(row.type, subscript(row.cell->operands[0], index_add(index, offset)));
  }

  void rotate(const Row& row) {
    const std::int64_t lanes = lanes_of(row.type);
    const std::int64_t front = row.front(loop_->step);
    const Variable& pointer = row.cell->operands[0]->variable;
    RotatingVectors vectors(pointer ? pointer->name : stem_of(row.cell), row.type);
    std::vector<Stmt> loads;
    for (std::int64_t k = 0; k * lanes < loop_->step; ++k)
      loads.push_back(
          declare(vectors.at(k)->variable, load(row, reference(loop_->variable), front + k * lanes)));
    replace_loads(row, vectors, block(loads));
    body_.push_back(vectors.advance(loop_->step / lanes));
    // The cells before the first one that is read may not exist.
    for (std::int64_t k = -vectors.carried(); k < 0; ++k) {
      const std::int64_t unread = std::max<std::int64_t>(-k * lanes - vectors.reach(), 0);
      const Expr first = load(row, loop_->value, front + k * lanes + unread);
      fills_.push_back(
          declare(vectors.at(k)->variable,
                  unread == 0 ? first : shifted(splat(row.type, integer(0)), first, lanes - unread)));
    }
  }

  /// `loads` go before the first statement that needs them. A name for one of them is dropped.
  void replace_loads(const Row& row, RotatingVectors& vectors, Stmt loads) {
    const std::function<Expr(const Expr&, Position)> replace = [&](const Expr& expr, Position position) {
      const auto offset = is_candidate(expr, position) ? row.offset_of(expr) : std::nullopt;
      return offset ? vectors.read(*offset - row.front(loop_->step)) : map_operands(expr, position, replace);
    };
    Substitution aliases;
    std::vector<Stmt> result;
    for (const Stmt& stmt : body_) {
      const Expr value = is_simple(stmt) ? replace(stmt->value, {}) : stmt->value;
      if (value == stmt->value) {
        result.push_back(stmt);
        continue;
      }
      result.push_back(std::exchange(loads, nullptr));
      if (stmt->kind == StmtKind::Declare && stmt->variable->type->is_const && value->variable)
        aliases[stmt->variable] = value;
      else
        result.push_back(edited(stmt, [&](StmtNode& node) { node.value = value; }));
    }
    body_ = substitute(block(result), aliases)->children;
  }

  Stmt loop_;
  std::vector<Stmt> body_;
  Variables changed_;
  std::vector<Stmt> fills_;
};

}  // namespace
}  // namespace floe::lower

namespace floe {

Stmt with_rows_loaded_once(const Stmt& code) {
  return block({rewrite_stmts(code, [](const Stmt& loop) {
    const bool is_plain = lower::may_rotate(loop) && !lower::may_stop(loop->children[0]);
    return is_plain ? lower::RowRotator(loop).rotate() : loop;
  })});
}

}  // namespace floe
