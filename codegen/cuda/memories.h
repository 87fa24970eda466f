#pragma once
#include "codegen/cuda/device_model.h"

namespace floe::cuda {

/// Lays out each temporary that several threads use: in shared memory if they are of one block, else in the
/// device's. The others are left to be contracted for one thread. Refuses more than a block can have.
void assign_memories(DeviceModel& model);

}  // namespace floe::cuda
