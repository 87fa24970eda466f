#pragma once
#include "inspector/runtime.h"
#include "polyhedral/inspector.h"

namespace floe {

/// Adds one step to a kernel's inspector.
class StepBuilder {
 public:
  /// The step runs in the branches that `user` runs in.
  StepBuilder(Kernel& kernel, const Statement& user, std::string purpose);

  /// These make variables that later steps and the loops can use.
  [[nodiscard]] Variable count(const std::string& name, const Type& type);
  [[nodiscard]] Variable pointer(const std::string& name, const Type& element);
  [[nodiscard]] Variable parameter(const std::string& name);
  /// An array for statements to read. `extents` are those of its subscripts after the first.
  [[nodiscard]] Array array(const std::string& name, const Type& element,
                            const std::vector<Expr>& extents = {});

  /// Points to room for `count` elements.
  [[nodiscard]] Stmt take(const Variable& pointer, const Expr& count, bool is_zeroed = false) const;
  [[nodiscard]] Stmt take_zeros(const Variable& pointer, const Expr& count) const {
    return take(pointer, count, true);
  }
  [[nodiscard]] Stmt drop(const Variable& pointer) const;
  /// The value as an `int`. The step fails if it does not fit.
  [[nodiscard]] Expr checked(const Expr& value) const;
  [[nodiscard]] Expr call(const HelperPointer& helper, const std::string& function, const Type& result,
                          std::vector<Expr> arguments) const;
  [[nodiscard]] const Variable& memory() const { return inspector().memory; }

  /// Adds code that runs unless the step has failed.
  void then(const std::vector<Stmt>& code);
  [[nodiscard]] InspectorStep& step() const { return inspector().steps[number_]; }
  [[nodiscard]] Inspector& inspector() const { return *inspector_; }

 private:
  Kernel& kernel_;
  std::shared_ptr<Inspector> inspector_;
  std::size_t number_;
};

/// Gives the kernel an inspector that it shares with no copy.
[[nodiscard]] std::shared_ptr<Inspector> own_inspector(Kernel& kernel);
[[nodiscard]] Variable add_inspected_parameter(Kernel& kernel, Inspector& inspector, const std::string& name);

/// Shorthand for inspectors' code.
[[nodiscard]] Expr at(const Variable& array, const Expr& index);
[[nodiscard]] Stmt set(const Expr& target, const Expr& value);
[[nodiscard]] Stmt set(const Variable& target, const Expr& value);
[[nodiscard]] Stmt increment(const Variable& counter);
[[nodiscard]] Stmt raise_to(const Expr& target, const Expr& value);
/// A call of a routine that does not allocate.
[[nodiscard]] Stmt run(const HelperPointer& helper, const std::string& function, std::vector<Expr> arguments);

}  // namespace floe
