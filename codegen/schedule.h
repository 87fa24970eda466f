#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// The kernel's tree as isl's. Above each loop is a mark "L<n>" and below it "B<n>", where n indexes `loops`;
/// the statements are "S<n>". A pinned loop and a section have their marks, but no band for isl to scan.
struct Schedule {
  std::optional<isl::schedule> tree;  ///< None if nothing runs.
  std::vector<const Loop*> loops;
  std::vector<const Statement*> statements;
  /// The loops whose ranges change with the counter of a jammed or vectorised loop around them.
  std::set<const Loop*> moving;
};

[[nodiscard]] Schedule schedule_of(const Kernel& kernel);

}  // namespace floe
