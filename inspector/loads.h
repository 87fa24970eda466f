// Which parts of a statement an inspector can evaluate before the loops run.
#pragma once
#include <functional>

#include "polyhedral/nest.h"

namespace floe {

/// The expression with lvalues in place of its Access nodes.
[[nodiscard]] Expr spelt_out(const Statement& statement, const Expr& expr);
[[nodiscard]] Expr node_of(const Statement& statement, const Access& access);

/// Whether the value depends only on counters and on memory that the region leaves alone.
[[nodiscard]] bool is_known_early(const Kernel& kernel, const Statement& statement, const Expr& expr);
/// The same for the address of one of the program's elements.
[[nodiscard]] bool has_early_address(const Kernel& kernel, const Statement& statement, const Access& access);
/// Whether one of its subscripts steps along with the counter, as in `val[j]` or `col[ptr[i] + j]`.
[[nodiscard]] bool follows(const Access& access, const Variable& counter);
/// Whether the statement uses the access in a subscript.
[[nodiscard]] bool is_subscript(const Statement& statement, const Access& access);

/// Whether an element of one of the program's arrays is chosen by another array's, as in `x[col[j]]`.
[[nodiscard]] bool is_gathered(const Statement& statement, const Access& access);

/// The lvalues, spelt out, that some statements read whatever the data. An inspector may read those too.
class SureLoads {
 public:
  void add(const Statement& statement);
  /// Adds each statement of the loop that runs whenever `place`'s does.
  void add_beside(const Placement& place);
  /// Whether that holds of every access in the expression.
  [[nodiscard]] bool cover(const Statement& statement, const Expr& expr) const;

 private:
  std::vector<Expr> loads_;
};

/// Code that applies `note` to each chosen access that the statement may make, spelt out. It keeps the
/// conditions on the pattern. Null if it cannot tell some such access's address.
[[nodiscard]] Stmt for_each_touch(const Kernel& kernel, const Placement& place,
                                  const std::function<bool(const Access&)>& chosen,
                                  const std::function<Stmt(const Access&, const Expr&)>& note);

}  // namespace floe
