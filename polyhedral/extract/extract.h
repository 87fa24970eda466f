#pragma once
#include "polyhedral/kernel.h"

namespace floe {

/// Models a region: its loops and statements in source order, with scalars expanded and dependences derived.
[[nodiscard]] Kernel extract(const Region& region);

/// The same, with a nest in place of each flat loop (`find_flat_loops`) and block copy (`is_block_copy`) at
/// these offsets in the text. All its identities are above `last_id`.
[[nodiscard]] Kernel extract_nested(const Region& region, const std::set<std::size_t>& offsets, int last_id);

}  // namespace floe
