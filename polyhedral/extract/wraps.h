// Remainders by the size of a periodic grid. `e % n` is e - q * n wherever the
// quotient is q, so it is piecewise affine if only a few quotients occur.
#pragma once
#include "polyhedral/extract/affine.h"

namespace floe {

enum class Remainder : std::uint8_t {
  Truncated,  ///< C's `%`.
  Masked,     ///< `e & (n - 1)`, which is never negative. The caller must test that n is a power of two.
};

/// Has a piece for each quotient that occurs at large sizes. Smaller sizes at which others do are ruled out
/// with the message `failure`, but only if the dividend is a neighbour of a counter that runs up to `size`.
[[nodiscard]] std::optional<isl::pw_aff> wrapped(const isl::pw_aff& dividend, const isl::pw_aff& size,
                                                 Remainder kind, const Scope& scope, AffineReader& reader,
                                                 const std::string& failure);

}  // namespace floe
