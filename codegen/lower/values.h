// Which parts of a statement are values, and which of those are the same.
#pragma once
#include <map>
#include <tuple>
#include <unordered_map>

#include "codegen/lower/facts.h"

namespace floe::lower {

/// How an expression takes part in its statement.
struct Position {
  bool is_sure = true;    ///< It is evaluated whenever the statement runs.
  bool is_place = false;  ///< Only its address is wanted.
};

/// The expression with `replace` applied to each of its own operands.
[[nodiscard]] Expr map_operands(const Expr& expr, Position position,
                                const std::function<Expr(const Expr&, Position)>& replace);

/// Visits what the block's own simple statements surely evaluate.
void visit_sure_parts(const Stmt& scope, const std::function<void(const Expr&, Position)>& visitor);

/// Whether it declares or evaluates something, and has no effect but one store that comes last.
[[nodiscard]] bool is_simple(const Stmt& stmt);
/// Whether this node's own value is in memory that a store through a pointer might change.
[[nodiscard]] bool reads_memory(const Expr& expr);
/// Whether the model says that no store changes what this node reads during one run of that loop.
[[nodiscard]] bool is_steady(const Expr& expr, int loop);
/// Whether this node is a call that may wait for another thread, or let one go on.
[[nodiscard]] bool may_synchronise(const Expr& expr);
/// Whether something may keep a later statement of a loop's body from running, or from running yet.
[[nodiscard]] bool may_stop(const Stmt& body);
[[nodiscard]] bool stores_to_memory(const Stmt& stmt);
/// The variables that the statement declares, counts with, or stores to by name.
[[nodiscard]] Variables variables_changed_in(const Stmt& stmt);
/// The type of a constant that can stand for the expression; null if there is none, or no use in one.
[[nodiscard]] Type type_to_hold(const Expr& expr);
/// The name of the array or the field that an expression first reads.
[[nodiscard]] std::string stem_of(const Expr& expr);

/// Gives equal numbers to expressions that have equal values, as it passes along a block.
class Numbering {
 public:
  /// The block lies within one run of this loop, or of none if it is 0.
  explicit Numbering(int loop) : loop_(loop) {}

  /// The expression must last until the next `pass`.
  int of(const Expr& expr);
  void pass(const Stmt& stmt);
  /// How many of the statements passed may have stored to memory.
  [[nodiscard]] int stores() const { return stores_; }

 private:
  /// Each product of atoms, by their sorted numbers, with its factor modulo 2^64.
  using Polynomial = std::map<std::vector<std::int64_t>, std::uint64_t>;
  using Key = std::tuple<std::vector<std::int64_t>, const VariableNode*, std::string>;

  Key key_of(const Expr& expr);
  Polynomial expanded(const Expr& index);
  int number(Key key);

  int loop_;
  int stores_ = 0;
  std::map<Variable, int> assignments_;
  std::map<Key, int> numbers_;
  std::unordered_map<const ExprNode*, int> known_;
};

}  // namespace floe::lower
