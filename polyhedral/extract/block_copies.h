// `memcpy` between arrays of numbers, and `memset` to zero, as the nests that they stand for.
#pragma once
#include "polyhedral/extract/flat_loops.h"

namespace floe {

/// Whether the statement is a call of either, whatever its arguments.
[[nodiscard]] bool is_block_copy(const Stmt& stmt);

/// With a nest for each such call at these offsets in the text, if its size is a product that makes whole
/// rows. The assignment takes the call's place among the numbered statements.
[[nodiscard]] Nested with_copy_nests(Nested source, const std::set<std::size_t>& offsets);

}  // namespace floe
