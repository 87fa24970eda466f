// Finding a real GPU, and building for it.
#pragma once
#include <optional>

#include "harness/emulation.h"
#include "harness/subject.h"

namespace floe::harness {

/// The name of CUDA's first device, if there is one and nvcc is on the PATH.
[[nodiscard]] std::optional<std::string> find_gpu();

/// nvcc makes a shared library beside the file, so it picks the host compiler and the runtime library itself.
[[nodiscard]] CudaBuild gpu_build(const std::string& cuda_path, const std::vector<std::string>& flags);

/// Whether the region calls a function of libm that a GPU may round differently.
[[nodiscard]] bool calls_inexact_function(const Subject& subject);

}  // namespace floe::harness
