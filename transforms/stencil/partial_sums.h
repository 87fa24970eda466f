#pragma once
#include "transforms/selection.h"

namespace floe {

enum class SumForm : std::uint8_t {
  Any,        ///< Registers, unless threads share the innermost loop.
  Registers,  ///< The sums are formed in the statement's own loop, just ahead of it.
  Buffers,    ///< They are formed for a whole row, in a loop of their own.
};

/// Rewrites the sums in a stencil's statement, given by identity, so that neighbours along the innermost loop
/// share their work; see `column_sums`. What they cannot share is factored and balanced. Of several pieces,
/// those along a border stay as they are. Returns the innermost loops and the statements that form the sums.
/// Refuses if an element is written between the forming of a sum and its use.
[[nodiscard]] Transformed partial_sums(Kernel kernel, int statement, SumForm form, int vector_bytes);

}  // namespace floe
