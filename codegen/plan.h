// The routines that let a caller keep an inspector's results across calls.
#pragma once
#include "ast/print.h"
#include "codegen/inspected_data.h"

namespace floe {

struct PlanText {
  std::string inspector;     ///< For file scope, before the function.
  std::string before_body;   ///< All the routines, down to the head of `FUNCTION_execute`.
  std::string declarations;  ///< For a header; empty if the function is static.
};

class Plan {
 public:
  Plan(const Kernel& kernel, const SourceFile& source);

  /// Why the function can have no such routines; empty if it can.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  /// These declare the inspector's memory and results: from a plan that the code makes, or from its caller's.
  [[nodiscard]] Stmt make_own() const;
  [[nodiscard]] Stmt take_given() const;
  /// Gives up unless the sizes and the matrix's arrays are those that were inspected.
  [[nodiscard]] Stmt check_sizes() const;
  [[nodiscard]] PlanText text(const PrintStyle& style, std::set<std::string>& printed) const;

 private:
  void find_inputs(const Stmt& code);
  void add_argument(const Variable& variable);
  [[nodiscard]] Stmt load() const;
  [[nodiscard]] Stmt call_inspector() const;
  [[nodiscard]] Stmt named(const Stmt& code) const;
  [[nodiscard]] bool is_only_measured(const Variable& input) const;
  [[nodiscard]] std::string find_obstacle() const;
  [[nodiscard]] Expr field(const Variable& variable) const;
  [[nodiscard]] Stmt routine(const Stmt& code) const;
  [[nodiscard]] Stmt inspecting() const;
  [[nodiscard]] std::string definition(const PrintStyle& style) const;
  [[nodiscard]] std::string contract() const;

  const Kernel& kernel_;
  const SourceFile& source_;
  const Inspector& inspector_;
  const Region& region_;
  InspectedData data_;
  std::set<Variable> inputs_;        ///< The program's variables that the inspector depends on.
  Stmt code_;                        ///< Of the routine that inspects.
  std::vector<Variable> arguments_;  ///< What that takes.
  std::string obstacle_;
};

}  // namespace floe
