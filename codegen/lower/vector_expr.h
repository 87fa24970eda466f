// Scalar expressions as vector expressions.
#pragma once
#include "codegen/lower/lanes.h"

namespace floe::lower {

/// Translates expressions without side effects. `active` is the mask of the lanes that the source evaluates
/// the expression in, or null for all; the other lanes get some value, by no operation that could go wrong.
class VectorExprs {
 public:
  /// Statements that must run before a result is used are appended to `prelude`.
  VectorExprs(Lanes& lanes, std::vector<Stmt>& prelude) : lanes_(lanes), prelude_(prelude) {}

  /// The expression's type must be a lane type.
  Expr vector(const Expr& expr, const Expr& active);
  /// Converted to `type`, to stand beside a vector: a scalar if that will do.
  Expr operand(const Expr& expr, const Type& type, const Expr& active);
  /// Where the expression is not zero. Inactive lanes may be either on or off.
  Expr mask(const Expr& expr, const Expr& active);
  /// The lanes of `active` that are on in `mask`, as a variable.
  Expr narrowed(const Expr& active, const Expr& mask);
  /// The vector as a variable.
  Expr named(const std::string& name, const Expr& vector);
  /// Computes all lanes now, and gives a scalar that stands for them.
  Expr precomputed(const std::string& name, const Expr& expr, const Expr& active);
  /// The address of the first lane of a contiguous lvalue, which need not lie inside the array.
  [[nodiscard]] Expr first_address(const Expr& lvalue) const;

 private:
  [[nodiscard]] bool stays_scalar(const Expr& expr, const Expr& active) const;
  [[nodiscard]] Type wide(const Type& element) const;
  [[nodiscard]] Expr listed_gather(const Expr& lvalue) const;
  /// The subscript of a look-up in one table, as an `int`; null if it is not that.
  [[nodiscard]] Expr table_index(const Expr& lvalue) const;
  Expr vector_as(const Expr& expr, const Type& type, const Expr& active);
  Expr progression(const Expr& expr, std::int64_t stride);
  Expr load(const Expr& lvalue, const Expr& active);
  Expr conversion(const Expr& expr, const Expr& active);
  Expr prefix(const Expr& expr, const Expr& active);
  Expr infix(const Expr& expr, const Expr& active);
  Expr comparison(const Expr& expr, const Expr& active);
  Expr logical(const Expr& expr, const Expr& active);
  Expr choice(const Expr& expr, const Expr& active);
  Expr uniform_choice(const Expr& expr, const Expr& active);
  Expr call(const Expr& expr, const Expr& active);
  Expr lane_by_lane(const Expr& expr, const Expr& active);

  Lanes& lanes_;
  std::vector<Stmt>& prelude_;
};

/// The type in which C combines operands of these arithmetic types.
[[nodiscard]] Type common_type(const Type& a, const Type& b);

/// `t++` as `t += 1`.
[[nodiscard]] Expr as_assignment(const Expr& store);
/// The value that an assignment to an arithmetic target stores.
[[nodiscard]] Expr stored_value(const Expr& assignment);

}  // namespace floe::lower
