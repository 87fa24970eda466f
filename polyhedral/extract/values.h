#pragma once
#include "ast/rewrite.h"
#include "polyhedral/extract/pointer_tables.h"

namespace floe {

struct Assignment {
  Variable target;
  Expr value;  ///< Null in a declaration without one.
};
/// What a whole Expression or Declare assigns to a variable; no target if it does something else.
[[nodiscard]] Assignment assignment_in(const Stmt& stmt);
/// An integer converted to the type, by a cast where the source left that unsaid.
[[nodiscard]] Expr spelt_as(const Type& type, const Expr& value);

/// What the integer and pointer variables hold at a point of the source, as stable expressions.
class Values {
 public:
  /// As on entry to the region.
  Values(Stores& stores, PointerTables& tables);

  [[nodiscard]] PointerTables& tables() const { return *tables_; }

  /// With the model's counters in place of the source's.
  [[nodiscard]] Expr with_counters(const Expr& expr) const { return substitute(expr, counters_); }
  /// Also with known values in place of variables, and small helpers inlined.
  [[nodiscard]] Expr resolved(const Expr& expr) const;
  [[nodiscard]] Expr value_of(const Variable& variable) const;

  /// The model has no use for the variable: `value` takes its place wherever it is read.
  void bind_counter(const Variable& source, const Expr& value);
  void set(const Variable& variable, const Expr& value);
  void forget_set_in(const Stmt& stmt);
  /// Runs `read` on an Expression or a Declare with the values that hold all through it, then applies it.
  void execute(const Stmt& stmt, const std::function<void()>& read);
  /// Becomes the values after `if (condition)`; `condition` is resolved.
  void join(const Expr& condition, const Values& then, const Values& otherwise);

 private:
  void forget_if_swapped_in(const Stmt& stmt);

  Stores* stores_;
  PointerTables* tables_;
  Substitution counters_;
  Substitution known_;
};

}  // namespace floe
