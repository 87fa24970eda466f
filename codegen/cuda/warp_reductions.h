#pragma once
#include "codegen/cuda/device_model.h"

namespace floe::cuda {

/// Where threads update one cell, each gathers its terms in a register for as long as its target stays the
/// same. The lanes of a warp that share the target then combine theirs by shuffles, and one folds the result
/// in: atomically, unless no other thread does. A target that data choose is updated by runs of lanes.
void make_reductions_safe(DeviceModel& model, const Launch& launch);

}  // namespace floe::cuda
