#pragma once
#include "codegen/data_bounds.h"

namespace floe {

/// A loop's body, to be scanned by itself with the values of the loops around it as parameters.
struct Interior {
  isl::schedule tree;
  isl::set context;
  std::vector<std::string> parameters;  ///< Outermost first.
  int loop = 0;
};

/// The kernel's tree as isl's. Above each loop is a mark "L<n>" and below it "B<n>", where n indexes `loops`;
/// the statements are "S<n>". A pinned loop and a section have their marks, but no band for isl to scan.
/// A statement "I<n>" stands for one of the `interiors`, and its arguments are that one's parameters.
struct Schedule {
  std::optional<isl::schedule> tree;  ///< None if nothing runs.
  std::vector<const Loop*> loops;
  std::vector<const Statement*> statements;
  std::vector<Interior> interiors;
  /// The loops whose ranges change with the counter of a jammed or vectorised loop around them.
  std::set<const Loop*> moving;
};

[[nodiscard]] Schedule schedule_of(const Kernel& kernel, const DataBounds& bounds);

}  // namespace floe
