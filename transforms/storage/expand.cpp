#include "transforms/storage/expand.h"

#include "polyhedral/dependences.h"
#include "polyhedral/expansion.h"
#include "transforms/storage/references.h"

namespace floe {

Transformed expand(Kernel kernel, const std::string& array, const Selection& loop) {
  require_counted(kernel, loop);
  for (const int id : loop) {
    const Array original = find_references(find_loop(kernel, id), array).array;
    const Array copy = expand_array(kernel, id, original);
    derive_dependences(kernel, {original, copy});
  }
  return {std::move(kernel)};
}

}  // namespace floe
