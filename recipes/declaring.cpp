#include "recipes/declaring.h"

namespace floe {

Step step_of(Transform transform, const Call& call) {
  return call.step([transform, &call](Kernel kernel) { return transform(std::move(kernel), call); });
}

std::function<Values(const Call&)> checked(Transform transform) {
  return [transform](const Call& call) { return call.apply(step_of(transform, call)); };
}

std::function<Values(const Call&)> keeping_names(Transform transform) {
  return [transform](const Call& call) {
    std::map<int, std::string> names;
    for_each_loop(call.kernel().body,
                  [&](const LoopPath& path) { names[path.back()->id] = path.back()->name; });
    Values handles = call.apply(step_of(transform, call));
    for_each_loop(call.kernel().body, [&](const LoopPath& path) {
      for (const int origin : path.back()->lineage)
        if (names.contains(origin) && names[origin] != path.back()->name)
          call.session().past.fused_names[origin] = names[origin];
    });
    return handles;
  };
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
