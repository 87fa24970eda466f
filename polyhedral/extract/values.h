#pragma once
#include "ast/rewrite.h"
#include "polyhedral/extract/stores.h"

namespace floe {

/// What the integer and pointer variables hold at a point of the source, as stable expressions.
class Values {
 public:
  explicit Values(Stores& stores) : stores_(&stores) {}

  /// With the model's counters in place of the source's.
  [[nodiscard]] Expr with_counters(const Expr& expr) const { return substitute(expr, counters_); }
  /// Also with known values in place of variables, and small helpers inlined.
  [[nodiscard]] Expr resolved(const Expr& expr) const;
  [[nodiscard]] Expr value_of(const Variable& variable) const;

  void bind_counter(const Variable& source, const Expr& value);
  void set(const Variable& variable, const Expr& value);
  void forget_set_in(const Stmt& stmt);
  /// Runs `read` on an Expression or a Declare with the values that hold all through it, then applies it.
  void execute(const Stmt& stmt, const std::function<void()>& read);
  /// Becomes the values after `if (condition)`; `condition` is resolved.
  void join(const Expr& condition, const Values& then, const Values& otherwise);

 private:
  Stores* stores_;
  Substitution counters_;
  Substitution known_;
};

}  // namespace floe
