// How much a region does at given sizes.
#pragma once
#include "harness/sparse_data.h"

namespace floe::harness {

/// Roughly how many statement instances run; a loop that data end counts as a few trips.
[[nodiscard]] double count_instances(const Subject& subject, const Values& values);

/// The floating-point operations that the source spells out, or 0 if data other than `sparse` decide how
/// many there are.
[[nodiscard]] double count_operations(const Subject& subject, const Values& values, const SparseData& sparse);

/// The bytes of the arrays' footprints, or 0 if data other than `sparse` decide them.
[[nodiscard]] double count_bytes(const Subject& subject, const Values& values, const SparseData& sparse);

}  // namespace floe::harness
