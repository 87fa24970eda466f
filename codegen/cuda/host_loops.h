#pragma once
#include "codegen/cuda/kernel_code.h"

namespace floe::cuda {

/// The arguments, then the counters of the host's loops, that a kernel takes.
[[nodiscard]] std::vector<Variable> parameters_of(const KernelCode& kernel, const Arguments& arguments);

/// The arrays that it reads from constant memory, and what each is called there.
[[nodiscard]] std::vector<Argument> constants_of(const KernelCode& kernel, const Arguments& arguments);
[[nodiscard]] std::string constant_name(const std::string& kernel, const Argument& argument);

/// The body of the launcher: it allocates scratch memory, and queues the kernels, which have these names, on
/// `stream`. Only a loop that data end makes it wait for the device.
[[nodiscard]] Stmt host_loops(const DeviceModel& model, const std::vector<KernelCode>& kernels,
                              const std::vector<std::string>& names, Arguments& arguments);

}  // namespace floe::cuda
