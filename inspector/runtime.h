// The routines that inspectors call in generated code. They work on plain arrays of keys and counts; the
// loops that fill those come from the program.
#pragma once
#include "ast/tree.h"

namespace floe {

using HelperPointer = std::shared_ptr<const Helper>;

/// `floe_accumulate`, which turns counts into starts.
[[nodiscard]] HelperPointer counting_routines();
/// `floe_group`, a thread's room for the keys of one group of entries, with `floe_open` and `floe_close`.
[[nodiscard]] HelperPointer group_routines();
[[nodiscard]] Type group_type();
/// `floe_pack`, `floe_stack`, `floe_check_padding` and `floe_pad`, for items of equal size.
[[nodiscard]] HelperPointer packing_routines();
/// `floe_list`, `floe_join_lists` and `floe_reorder`, which sort by key.
[[nodiscard]] HelperPointer listing_routines();
/// `floe_order_levels`.
[[nodiscard]] HelperPointer level_routines();
/// `floe_agree` and `floe_share`, which compress values.
[[nodiscard]] HelperPointer sharing_routines();

}  // namespace floe
