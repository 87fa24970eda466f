// Variables that a counted loop takes round a cycle: swapped pointers, and toggles such as `cur = 1 - cur`.
// Their values are functions of the number of trips, so the loop need not assign to them.
#pragma once
#include "polyhedral/extract/affine.h"
#include "polyhedral/extract/values.h"

namespace floe {

class PeriodicVariables {
 public:
  PeriodicVariables() = default;
  /// `before` holds on reaching the loop. Only whole statements of `body` itself can be part of a cycle.
  PeriodicVariables(const Stmt& body, const Values& before, AffineReader& reader, Stores& stores);

  [[nodiscard]] bool is_empty() const { return cycles_.empty(); }
  /// Those that one trip hands to the next, with their values after `trips`, an index expression.
  [[nodiscard]] std::vector<Assignment> carried_after(const Expr& trips) const;
  /// The others, which each trip sets before it reads them, with their values after `trips` > 0.
  [[nodiscard]] std::vector<Assignment> temporaries_after(const Expr& trips) const;
  /// If the statement is one of their assignments, binds its targets in `values` and returns true.
  bool absorb(const Stmt& stmt, Values& values) const;

 private:
  /// The values after 0, 1, 2... trips, until they repeat: integers, or entries of one table.
  struct Cycle {
    Variable variable;
    std::vector<Expr> values;
  };

  std::vector<Cycle> cycles_;
  std::vector<Stmt> statements_;
};

}  // namespace floe
