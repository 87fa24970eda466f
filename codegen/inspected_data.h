// What of the program's data an inspector reads, and so what its results are good for.
#pragma once
#include "polyhedral/inspector.h"

namespace floe {

/// The array of an element, as in `A->col` or `entry[].value`.
[[nodiscard]] std::string array_text(const Expr& element);

struct InspectedData {
  std::set<std::string> pattern;  ///< The arrays that decide the layout, the order or the extents.
  std::set<std::string> values;   ///< Those that are copied.
  /// The numbers that it reads outside arrays, and the pointers to the arrays above. Each is safe to evaluate
  /// if the pointers on the way are valid or null.
  std::vector<Expr> scalars;

  /// Whether new values may need more than a new copy.
  [[nodiscard]] bool have_values_a_say() const;
};

[[nodiscard]] InspectedData inspected_data(const Kernel& kernel);

}  // namespace floe
