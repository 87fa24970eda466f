#pragma once
#include "codegen/cuda/device_model.h"

namespace floe::cuda {

/// Two threads of a block that meet in a cell, one writing, are ordered by a loop or by the sequence of two
/// nodes. A barrier goes there, as late as it can, unless one already lies between them. It is a statement
/// that every thread runs in every iteration of the loops around it.
void add_barriers(DeviceModel& model, const Launch& launch);

[[nodiscard]] bool has_barrier(const Stmt& code);

/// Refuses code in which the bounds or tests around a barrier mention a thread's own variables.
void require_uniform_barriers(const Stmt& code, std::set<Variable> own);

}  // namespace floe::cuda
