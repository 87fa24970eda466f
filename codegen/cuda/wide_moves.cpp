#include "codegen/cuda/wide_moves.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <bit>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/cuda/dialect.h"
#include "codegen/cuda/runtime.h"

namespace floe::cuda {
namespace {

constexpr std::int64_t kWidestMove = 16;

Stmt copy_ahead(std::int64_t lanes, const Expr& to, const Expr& from) {
  return evaluate(call_runtime(fmt::format("floe_copy_ahead<{}>", lanes), void_type(),
                               {unary("&", to), unary("&", from)}));
}

bool is_copy_ahead(const Stmt& stmt, const Memories& memories) {
  const Expr& store = stmt->value;
  return stmt->kind == StmtKind::Expression && store->kind == ExprKind::Assign && store->type->bytes >= 4 &&
         memories.filled_ahead.contains(root_variable(store->operands[0])) &&
         store->operands[1]->kind == ExprKind::Index &&
         memories.global.contains(root_variable(store->operands[1]));
}

/// One group of lanes.
class MoveWidener {
 public:
  MoveWidener(const Stmt& loop, const Memories& memories)
      : loop_(loop), lanes_(loop->limit->value), memories_(memories) {
    for (const Stmt& stmt : loop->children[0]->children) collect(stmt->value, Use::Read, true);
  }

  [[nodiscard]] Stmt widened() const {
    const std::vector<Stmt>& body = loop_->children[0]->children;
    if (body.size() == 1 && is_copy_ahead(body[0], memories_)) {
      const std::vector<Expr>& ends = body[0]->value->operands;
      return std::ranges::all_of(ends, [&](const Expr& end) { return is_consecutive(end); })
                 ? copy_ahead(lanes_, first_of(ends[0]), first_of(ends[1]))
                 : loop_;
    }
    std::vector<Stmt> loads;
    std::vector<Stmt> stores;
    Stmt loop = loop_;
    for (const Touch& touch : touches_) {
      if (!can_move(touch)) continue;
      const Expr pack =
          reference(make_variable(root_variable(touch.element)->name + "_pack", pack_type(touch.element)));
      const std::string arguments = fmt::format("{}<{}>", is_shared(touch.element) ? "_aligned" : "", lanes_);
      const Expr address = unary("&", first_of(touch.element));
      loads.push_back(declare(
          pack->variable, touch.is_read
                              ? call_runtime("floe_load" + arguments, pack->type, {address}, Effects::Reads)
                              : nullptr));
      if (touch.is_written)
        stores.push_back(evaluate(call_runtime("floe_store" + arguments, void_type(), {address, pack})));
      const Expr lane = subscript(make_expr({.kind = ExprKind::Member,
                                             .type = array_of(touch.element->type, integer(lanes_)),
                                             .text = "at",
                                             .operands = {pack}}),
                                  reference(loop_->variable));
      loop = map_exprs(loop, [&](const Expr& expr) {
        return rewrite(expr, [&](const Expr& part) { return equal(part, touch.element) ? lane : part; });
      });
    }
    return block({block(loads), loop, block(stores)});
  }

 private:
  enum class Use : std::uint8_t { Read, Written, Updated };

  struct Touch {
    Expr element;
    bool is_read = false;
    bool is_written = false;
    bool is_sure = true;
  };

  void collect(const Expr& expr, Use use, bool is_sure) {
    if (!expr) return;
    if (expr->kind == ExprKind::Index && is_arithmetic(expr->type)) {
      auto touch =
          std::ranges::find_if(touches_, [&](const Touch& known) { return equal(known.element, expr); });
      if (touch == touches_.end()) touch = touches_.insert(touch, {expr});
      touch->is_read |= use != Use::Written;
      touch->is_written |= use != Use::Read;
      touch->is_sure &= is_sure;
    }
    const bool takes_address = expr->kind == ExprKind::Unary && expr->text == "&";
    for (const Expr& operand : expr->operands) {
      const bool is_first = &operand == expr->operands.data();
      const Use own = !is_first || !(is_store(expr) || takes_address) ? Use::Read
                      : expr->text == "="                             ? Use::Written
                                                                      : Use::Updated;
      collect(operand, own, is_sure && !takes_address && (is_first || !may_skip_operands(expr)));
    }
  }

  [[nodiscard]] bool is_shared(const Expr& element) const {
    return memories_.shared.contains(root_variable(element));
  }

  [[nodiscard]] Expr first_of(const Expr& element) const {
    return substitute_index(element, loop_->variable, integer(0));
  }

  [[nodiscard]] Type pack_type(const Expr& element) const {
    const std::string name =
        fmt::format("floe_pack<{},{}>", cuda_type(with_const(element->type, false))->name, lanes_);
    return std::make_shared<const TypeNode>(
        TypeNode{.kind = TypeKind::Record, .name = name, .helper = runtime(name)});
  }

  /// In shared memory the first element must be known to be aligned. Elsewhere it must not be known not to
  /// be.
  [[nodiscard]] bool is_consecutive(const Expr& element) const {
    const Expr& row = element->operands[0];
    const auto is_load = [](const Expr& part) { return part->kind == ExprKind::Index; };
    if (lanes_ * element->type->bytes > kWidestMove || mentions(row, loop_->variable) ||
        index_coefficient(element->operands[1], loop_->variable) != 1 ||
        contains(element->operands[1], is_load))
      return false;
    const Expr first = first_of(element)->operands[1];
    if (is_shared(element))
      return index_divisor(first) % lanes_ == 0 && (row->variable || row->type->extent->value % lanes_ == 0);
    const Expr constant_term =
        rewrite(first, [](const Expr& part) { return part->variable ? integer(0) : part; });
    return memories_.global.contains(root_variable(element)) &&
           index_constant(constant_term).value_or(0) % lanes_ == 0;
  }

  /// No other reference may meet it while it is held.
  [[nodiscard]] bool can_move(const Touch& touch) const {
    const auto may_meet = [&](const Touch& other) {
      const Variable root = root_variable(other.element);
      return &other != &touch && (touch.is_written || other.is_written) &&
             (!root || root == root_variable(touch.element) ||
              (memories_.may_alias && memories_.global.contains(root)));
    };
    return touch.is_sure && is_consecutive(touch.element) && std::ranges::none_of(touches_, may_meet);
  }

  const Stmt& loop_;
  std::int64_t lanes_;
  const Memories& memories_;
  std::vector<Touch> touches_;
};

Stmt fixed_loop(const Variable& counter, std::int64_t trips, const Stmt& body) {
  StmtNode loop = *range(counter, integer(0), integer(trips), 1, body);
  loop.marks = {.unroll = static_cast<int>(trips), .is_entered = true};
  return make_stmt(std::move(loop));
}

Stmt widened(const Stmt& loop, const Memories& memories) {
  const auto is_simple = [](const Stmt& stmt) {
    return stmt->kind == StmtKind::Expression || stmt->kind == StmtKind::Declare;
  };
  const auto is_named_index = [](const Stmt& stmt) {
    return stmt->variable && is_integer(stmt->variable->type);
  };
  const std::vector<Stmt>& body = loop->children[0]->children;
  const std::int64_t trips = loop->limit->value;
  const std::int64_t lanes = std::min<std::int64_t>(loop->marks.lanes, trips);
  if (!std::ranges::all_of(body, is_simple) || std::ranges::any_of(body, is_named_index) ||
      trips % lanes != 0 || lanes == 1 || !std::has_single_bit(static_cast<std::uint64_t>(lanes)))
    return loop;
  if (trips == lanes) return MoveWidener(loop, memories).widened();
  const Variable lane = make_variable("lane", index_type());
  const Variable group = make_variable("group", index_type());
  const Expr position = index_add(index_multiply(integer(lanes), reference(group)), reference(lane));
  const Stmt inner = fixed_loop(lane, lanes, substitute_index(loop->children[0], loop->variable, position));
  return fixed_loop(group, trips / lanes, MoveWidener(inner, memories).widened());
}

}  // namespace

Stmt with_wide_moves(const Stmt& code, const Memories& memories) {
  const Stmt wide = rewrite_stmts(code, [&](const Stmt& stmt) {
    return stmt->kind == StmtKind::Range && stmt->marks.is_entered && stmt->marks.lanes > 1
               ? widened(stmt, memories)
               : stmt;
  });
  return block({rewrite_stmts(wide, [&](const Stmt& stmt) {
    return is_copy_ahead(stmt, memories) ? copy_ahead(1, stmt->value->operands[0], stmt->value->operands[1])
                                         : stmt;
  })});
}

std::int64_t width_of_move(const Expr& call) {
  llvm::StringRef name = call->kind == ExprKind::Call ? llvm::StringRef(call->callee->name) : "";
  std::int64_t lanes = 0;
  if (name.consume_front("floe_load_aligned<") || name.consume_front("floe_store_aligned<") ||
      name.consume_front("floe_copy_ahead<"))
    name.consumeInteger(10, lanes);
  return lanes;
}

}  // namespace floe::cuda
