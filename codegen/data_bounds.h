// Giving isl the bounds that data decide. Inside a row, `ptr[i]` and `ptr[i + 1]` are constants, so the
// row's body can be scanned by itself with them as parameters.
#pragma once
#include <map>

#include "polyhedral/nest.h"

namespace floe {

struct KnownBound {
  std::string parameter;  ///< As isl knows it.
  std::string name;       ///< For the constant in generated code.
  int loop = 0;           ///< At the start of whose body it is evaluated; 0 for the region.
  int depth = 0;          ///< Of that body.
  Expr value;             ///< In terms of `DataBounds::loop_values`.
  isl::set is_reached;    ///< The values of those loops for which the source evaluates it.
};

class DataBounds {
 public:
  /// Moves the statements' bounds into their domains. A statement that a command has added inside a ragged
  /// loop gets that loop's range. Refuses a loop that is left without one.
  explicit DataBounds(Kernel& kernel);

  [[nodiscard]] std::vector<const KnownBound*> evaluated_in(int loop) const;
  /// A superset, without the parameters that are not yet known in a body at `depth`.
  [[nodiscard]] isl::set as_known_at(isl::set set, int depth) const;
  /// One for each depth.
  [[nodiscard]] const std::vector<Variable>& loop_values() const { return loop_values_; }

 private:
  void apply(Statement& statement, const LoopPath& loops, const Kernel& kernel);
  const KnownBound& known_bound(KnownBound wanted);
  [[nodiscard]] isl::set iterations_of(const Placement& place, int count) const;
  [[nodiscard]] int first_unbounded(const Placement& place) const;

  std::vector<Variable> loop_values_;
  std::vector<KnownBound> known_;
};

/// Refuses a kernel with a ragged loop outside the loop that its bounds depend on, or with a temporary that
/// would have to be as long as a row. What is just as it was `before` is not checked again.
void require_bounded(Kernel kernel, const Kernel& before);

}  // namespace floe
