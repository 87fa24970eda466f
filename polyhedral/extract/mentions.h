// Finding what a statement reads and writes.
#pragma once
#include "polyhedral/extract/affine.h"
#include "polyhedral/extract/values.h"

namespace floe {

/// An access before its array's shape is known.
struct Mention {
  Path path;                ///< Resolved.
  std::vector<Expr> shown;  ///< For each step, its subscript with Access nodes for the lvalues in it.
  Scope scope;
  Access access;  ///< All but `array`, `lvalue` and `cells`.
};

/// A call or an unknown pointer, which may touch any memory or hidden state.
struct Implied {
  bool reads_memory = false;
  bool writes_memory = false;
  bool is_ordered = false;  ///< Against others that are.
  std::string text;
  Location location;
  bool is_swap = false;  ///< It changes what the arrays behind the swapped pointers are.
};

/// A statement whose body has an Access node for each mention, numbered alike.
struct Draft {
  Statement statement;
  std::vector<Mention> mentions;
  std::vector<Implied> implied;
};

/// An initialiser as the right side of an assignment.
[[nodiscard]] Expr assignable(const Type& type, const Expr& value);

/// Reads a statement without loops in it, or a loop with an empty body, and applies it to `values`.
[[nodiscard]] Draft read_statement(const Stmt& stmt, const Scope& scope, Values& values, AffineReader& reader,
                                   Stores& stores);

}  // namespace floe
