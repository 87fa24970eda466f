#pragma once
#include "codegen/cuda/arguments.h"

namespace floe::cuda {

/// The values of a loop over blocks, as functions of the host's loops.
struct BlockRange {
  isl::pw_aff first;
  isl::pw_aff last;
  std::int64_t step = 1;
};

/// A `__global__` function.
struct KernelCode {
  Stmt body;
  std::vector<Variable> shared;
  std::vector<Variable> host_counters;  ///< For each of the host's loops.
  std::array<std::optional<BlockRange>, 3> grid;
  std::vector<Variable> sizes;               ///< The arguments and host counters that enter indices.
  std::optional<std::int64_t> narrow_limit;  ///< Up to which they leave all indices in 32 bits.
};

/// What one thread runs: the launch's loops with its block and its thread as parameters.
[[nodiscard]] KernelCode kernel_code(const DeviceModel& model, const Launch& launch, Arguments& arguments);

}  // namespace floe::cuda
