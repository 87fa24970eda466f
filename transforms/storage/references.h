#pragma once
#include "transforms/selection.h"

namespace floe {

/// Accesses to one array, as a recipe chose them.
struct References {
  Array array;
  std::string text = {};  ///< Without spaces; empty for all.

  [[nodiscard]] bool includes(const Access& access) const;
};

/// The accesses in the loop that `what` means: an array's name, or a reference as the source spells it.
/// Refuses, with the nearest names, if there are none.
[[nodiscard]] References find_references(const Loop& loop, const std::string& what);
/// The same in all the pieces of a loop together, or in the region if there are none.
[[nodiscard]] References find_references(const Kernel& kernel, const Selection& loop,
                                         const std::string& what);

}  // namespace floe
