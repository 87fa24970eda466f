#include "transforms/selection.h"

namespace floe {

void require_counted(const Kernel& kernel, const Selection& loop) {
  for (const int id : loop) {
    const Loop& piece = *path_to(kernel, id).back();
    if (!piece.is_pinned) continue;
    Refusal refusal("loop " + piece.name + " can only run as written");
    refusal.notes.push_back(
        {piece.location,
         "its iterations are not known before it starts: it has a break, a bound that "
         "the region changes, a step that Floe cannot follow, or a test on data around it"});
    throw Refusal(refusal);
  }
}

}  // namespace floe
