#include "transforms/storage/prefetch.h"

#include <fmt/format.h>

#include "transforms/storage/references.h"

namespace floe {

Transformed prefetch(Kernel kernel, const std::string& array, const Selection& loop, std::int64_t distance) {
  if (distance < 0 || distance > kLargestArgument)
    throw Refusal(fmt::format("a prefetch distance must be from 0 to {}", kLargestArgument));
  require_counted(kernel, loop);
  for (const int id : loop) {
    Loop& piece = find_loop(kernel, id);
    piece.marks.prefetches.push_back({find_references(piece, array).array->root->name, distance});
  }
  return {std::move(kernel)};
}

}  // namespace floe
