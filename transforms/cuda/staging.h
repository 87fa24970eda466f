// Copies of data in a GPU's fast memories. Each is a `datacopy` whose loops are then mapped.
#pragma once
#include "transforms/storage/datacopy.h"

namespace floe {

struct SharedOptions {
  CopyOptions copy;
  bool chooses_padding = true;
  bool is_double_buffered = false;
};

/// In each iteration of the loop, the block's threads copy together what they all touch through `what`.
/// Thread loops around the loop move inside it first. For a thread loop, the copy goes just outside.
[[nodiscard]] Transformed copy_to_shared(Kernel kernel, const std::string& what, const Selection& loop,
                                         const SharedOptions& options);

/// Each thread copies what it touches through `what` in the whole of the loop: in before it, and out after.
[[nodiscard]] Transformed copy_to_registers(Kernel kernel, const std::string& what, const Selection& loop,
                                            CopyOptions options);

/// For an array of which the region reads the same cells at every size, and writes none.
[[nodiscard]] Transformed copy_to_constant(Kernel kernel, const std::string& what);

}  // namespace floe
