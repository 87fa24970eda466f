#include "recipes/declaring.h"

namespace floe {

Step step_of(Transform transform, const Call& call) {
  return call.step([transform, &call](Kernel kernel) { return transform(std::move(kernel), call); });
}

std::function<Values(const Call&)> checked(Transform transform) {
  return [transform](const Call& call) { return call.apply(step_of(transform, call)); };
}

Argument optional(Argument argument) {
  argument.is_optional = true;
  return argument;
}

Argument options(std::vector<Argument> all) {
  for (Argument& option : all) option.is_optional = true;
  return {"options", Kind::Options, Count::One, true, std::move(all)};
}

}  // namespace floe
