#include "transforms/parallel/reassociate.h"

#include "ast/build.h"
#include "polyhedral/dependences.h"

namespace floe {

Transformed reassociate(Kernel kernel, const Selection& loop) {
  kernel.may_reassociate = kernel.may_reassociate || loop.empty();
  std::vector<Array> targets;
  for (const int piece : loop) {
    for_each_statement(find_loop(kernel, piece).body, [&](Statement& statement) {
      for (Access& access : statement.accesses) {
        if (!access.fold || is_integer(access.array->element->type)) continue;
        access.may_reassociate = kernel.has_reordered_sums = true;
        targets.push_back(access.array);
      }
    });
  }
  derive_dependences(kernel, targets);
  return {std::move(kernel)};
}

}  // namespace floe
