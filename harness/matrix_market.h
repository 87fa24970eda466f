// Reading the Matrix Market exchange format.
#pragma once
#include "ast/diagnostic.h"
#include "harness/matrix.h"

namespace floe::harness {

/// The matrix of a file in coordinate format, with each row in the order of its columns. Both halves of a
/// symmetric one are there, entries that repeat stay apart, and those of a pattern are 1.
/// Throws a Refusal that points at the first fault.
[[nodiscard]] Matrix parse_matrix_market(const std::shared_ptr<const SourceText>& file);

/// The same for a path.
[[nodiscard]] Matrix read_matrix_market(const std::string& path);

}  // namespace floe::harness
