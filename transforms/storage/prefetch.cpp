#include "transforms/storage/prefetch.h"

#include <fmt/format.h>

#include "transforms/storage/references.h"

namespace floe {

Transformed prefetch(Kernel kernel, const std::string& array, const Selection& loop, std::int64_t distance) {
  if (distance < 0 || distance > kLargestArgument)
    throw Refusal(fmt::format("a prefetch distance must be from 0 to {}", kLargestArgument));
  require_counted(kernel, loop);
  const std::string name = find_references(kernel, loop, array).array->root->name;
  for (const int piece : loop) find_loop(kernel, piece).marks.prefetches.push_back({name, distance});
  return {std::move(kernel)};
}

}  // namespace floe
