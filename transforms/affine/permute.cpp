#include "transforms/affine/permute.h"

#include "transforms/affine/arguments.h"
#include "transforms/affine/reorder.h"

namespace floe {

Transformed permute(Kernel kernel, const std::vector<Selection>& order) {
  require_nested(kernel, order);
  return reorder_nest(kernel, order, [&](Kernel nest) {
    sort_loops(nest, ranks_for(nest, order));
    return Transformed{std::move(nest)};
  });
}

}  // namespace floe
