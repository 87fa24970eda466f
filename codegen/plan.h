// The routines that let a caller keep an inspector's results across calls.
#pragma once
#include "ast/print.h"
#include "polyhedral/inspector.h"

namespace floe {

struct PlanText {
  std::string before_body;   ///< All the routines, down to the head of `FUNCTION_execute`.
  std::string declarations;  ///< For a header; empty if the function is static.
};

class Plan {
 public:
  explicit Plan(const Kernel& kernel);

  /// Why the function can have no such routines; empty if it can.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  /// Declares the inspector's memory and results, with their values from the plan.
  [[nodiscard]] Stmt load() const;
  /// Gives up unless the sizes are those that were inspected.
  [[nodiscard]] Stmt check_sizes() const;
  [[nodiscard]] PlanText text(const SourceFile& source, const PrintStyle& style,
                              std::set<std::string>& printed) const;

 private:
  void find_inputs(const Stmt& code);
  [[nodiscard]] std::string find_obstacle() const;
  [[nodiscard]] Expr field(const Variable& variable) const;
  [[nodiscard]] Stmt routine(const Stmt& code, const SourceFile& source) const;
  [[nodiscard]] Stmt inspecting() const;
  [[nodiscard]] std::string definition(const PrintStyle& style) const;
  [[nodiscard]] std::string contract() const;

  const Kernel& kernel_;
  const Inspector& inspector_;
  const Region& region_;
  std::set<Variable> inputs_;    ///< The program's variables that the inspector depends on.
  std::vector<Variable> sizes_;  ///< The integers that it reads, parameters included.
  std::string obstacle_;
};

}  // namespace floe
