// What transformations share. Each takes a kernel and gives a new one or throws a Refusal. It checks its own
// arguments; `check_legality` on the result then decides whether the dependences allow it.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// One loop, as a recipe sees it: the identities of its pieces, in the order of the text.
using Selection = std::vector<int>;

/// The largest tile size, factor or distance that a command takes. It keeps generated bounds within 64 bits.
inline constexpr std::int64_t kLargestArgument = std::int64_t{1} << 20;

/// A result with the loops and statements that were made, by identity.
struct Transformed {
  Kernel kernel;
  std::vector<Selection> loops = {};
  std::vector<int> statements = {};
};

/// Refuses a loop whose iterations data decide, since they can only run as written.
void require_counted(const Kernel& kernel, const Selection& loop);

}  // namespace floe
