#include "transforms/affine/assume.h"

#include "transforms/notation.h"

namespace floe {

Transformed assume(Kernel kernel, const std::string& fact) {
  const isl::set holds = read_condition(kernel, fact, {}).params();
  const isl::set narrowed = kernel.context.intersect(holds).coalesce();
  if (narrowed.is_empty())
    throw Refusal("\"" + fact + "\" can never hold, given what is already known of the parameters");
  kernel.requirements.push_back({holds, fact + " does not hold"});
  kernel.context = narrowed;
  return {std::move(kernel)};
}

}  // namespace floe
