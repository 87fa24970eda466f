// What crosses from C to CUDA: numbers by value, and each array as a flat pointer to its element 0.
#pragma once
#include <map>

#include "codegen/cuda/device_model.h"

namespace floe::cuda {

struct Argument {
  Variable variable;  ///< On the CUDA side.
  Expr source;        ///< The number, or the element 0, as the C side spells it.
  bool is_written = false;
  bool is_scratch = false;  ///< The launcher allocates it.
  std::int64_t constant_cells =
      0;  ///< The launcher copies so many to constant memory, where kernels read them.

  [[nodiscard]] bool is_pointer() const { return variable->type->kind == TypeKind::Pointer; }
};

/// The element whose subscripts are all 0.
[[nodiscard]] Expr origin_of(const Expr& element);
/// If the element lies behind a table of pointers that take turns: the same behind each of those.
[[nodiscard]] std::vector<Expr> behind_each_member(const Kernel& kernel, const Expr& element);

/// The array whose rows lie behind the pointers of the table that starts at `origin`; null if there is none.
[[nodiscard]] Array rows_behind(const Kernel& kernel, const Expr& origin);

class Arguments {
 public:
  explicit Arguments(const DeviceModel& model);

  /// The code with arguments in place of all that it does not declare, `own` aside.
  [[nodiscard]] Stmt relocated(const Stmt& code, const std::set<Variable>& own);
  /// The function's own parameters come first, in their order.
  [[nodiscard]] std::vector<Argument> all() const;
  /// What stands for a variable that is passed by value; null if it is not.
  [[nodiscard]] Variable passed(const Variable& variable) const;

 private:
  [[nodiscard]] Expr relocated(const Expr& expr, bool is_target);
  [[nodiscard]] Expr element(const Expr& lvalue, bool is_target);
  [[nodiscard]] Expr offset_of(const Expr& lvalue, const Type& unit);
  [[nodiscard]] Expr units_in(const Expr& part, const Type& unit);
  [[nodiscard]] Expr by_value(const Expr& value, const std::string& name);
  [[nodiscard]] Expr pointer(const Expr& lvalue, bool is_target);
  [[nodiscard]] std::int64_t constant_cells(const Expr& origin);

  const DeviceModel& model_;
  std::set<Variable> changed_;  ///< The variables that the loops store to.
  std::set<Variable> local_;
  std::vector<Argument> arguments_;
};

}  // namespace floe::cuda
