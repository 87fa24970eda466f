#pragma once
#include "transforms/selection.h"

namespace floe {

/// Gives the kernel an inspector, unless it has one, with the steps that any sparse nest needs.
///
/// - It measures the extents of irregular accesses, once and with threads, in place of the probe that follows
///   the source's loops. Arrays that were aliases for want of a probe are then tested like any others.
/// - It checks that the entries which store to `out[j]` have an element each, so that their order is free.
void prepare_inspection(Kernel& kernel);

/// With those steps if the loop is ragged or holds one that is, and they have work to do.
[[nodiscard]] Kernel prepared_for_threads(Kernel kernel, const Selection& loop);
/// With the knowledge that one row's entries store to different elements of `out[j]`, which needs no
/// inspector.
[[nodiscard]] Kernel prepared_for_vectors(Kernel kernel);

}  // namespace floe
