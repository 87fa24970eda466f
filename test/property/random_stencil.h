#pragma once
#include "test/property/random_nest.h"

namespace floe::property {

/// One to three sweeps over an n x m grid, mostly in a time loop. Unless it works in place, its values are
/// integers, so its sums are the same in any order.
[[nodiscard]] Nest random_stencil(Dice& dice);

}  // namespace floe::property
