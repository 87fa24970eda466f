#include "codegen/lower/common_values.h"

#include "ast/build.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

/// Beyond this many values waiting for their next use, registers would spill: loading again is cheaper.
/// There are 16 of them, or 32 with 64-byte vectors.
int most_live(const Expr& value) { return value->type->bytes == kWidestVectorBytes ? 24 : 12; }

bool is_worth_naming(const Expr& expr) {
  const bool is_splat =
      is_vector(expr) && expr->operands.size() == 1 && is_arithmetic(expr->operands[0]->type);
  const bool is_lane = expr->kind == ExprKind::Index && is_vector(expr->operands[0]);
  const bool is_sign = expr->kind == ExprKind::Unary && !is_load(expr);
  return type_to_hold(expr) && !is_splat && !is_lane && !is_sign &&
         contains(expr, [](const Expr& part) { return part->variable != nullptr; });
}

class Sharer {
 public:
  Sharer(const Stmt& scope, int loop) : numbering_(loop) {
    for (const Stmt& stmt : scope->children) {
      numbers_.emplace_back();
      if (is_simple(stmt)) count(stmt->value, {});
      numbering_.pass(stmt);
    }
  }

  Stmt share(const Stmt& scope) {
    for (const Stmt& stmt : scope->children) {
      const Expr value = numbers_[next_].empty() ? stmt->value : shared(stmt->value, {});
      result_.push_back(value == stmt->value ? stmt
                                             : edited(stmt, [&](StmtNode& node) { node.value = value; }));
      ++next_;
    }
    return block(result_);
  }

 private:
  struct Value {
    int uses = 0;  ///< From the first sure one on.
    int stores_before = 0;
    bool needs_name = false;
    Expr name = {};
  };

  /// The parts of a repeated expression count once.
  Expr count(const Expr& expr, Position position) {
    if (!position.is_place && is_worth_naming(expr)) {
      const int number = numbering_.of(expr);
      numbers_.back()[expr.get()] = number;
      Value& value = values_[number];
      if (value.uses > 0) {
        ++value.uses;
        // With no store between them, scalar loads read better where they are, and compile the same.
        value.needs_name =
            is_vector(expr) || !reads_memory(expr) || value.stores_before != numbering_.stores();
        return expr;
      }
      if (position.is_sure) value = {.uses = 1, .stores_before = numbering_.stores()};
    }
    return map_operands(expr, position, [&](const Expr& part, Position at) { return count(part, at); });
  }

  Expr shared(const Expr& expr, Position position) {
    const auto number = numbers_[next_].find(expr.get());
    Value* value = position.is_place || number == numbers_[next_].end() ? nullptr : &values_[number->second];
    if (value && value->name) {
      if (--value->uses == 0) --live_;
      return value->name;
    }
    const Expr inside =
        map_operands(expr, position, [&](const Expr& part, Position at) { return shared(part, at); });
    if (!value || !position.is_sure || --value->uses <= 0 || !value->needs_name || live_ >= most_live(expr))
      return inside;
    ++live_;
    const std::string stem = reads_memory(expr) ? stem_of(expr) + "_v" : "common";
    result_.push_back(
        declare(make_constant(stem + std::to_string(counts_[stem]++), type_to_hold(expr)), inside));
    return value->name = reference(result_.back()->variable);
  }

  Numbering numbering_;
  std::vector<std::unordered_map<const ExprNode*, int>> numbers_;  ///< For each statement.
  std::map<int, Value> values_;
  std::size_t next_ = 0;
  int live_ = 0;
  std::map<std::string, int> counts_;
  std::vector<Stmt> result_;
};

}  // namespace

Stmt with_common_values_named(const Stmt& scope, int loop) { return Sharer(scope, loop).share(scope); }

}  // namespace floe::lower
