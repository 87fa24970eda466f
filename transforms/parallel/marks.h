#pragma once
#include "transforms/selection.h"

namespace floe {

/// Runs `factor` iterations in each trip. With `jam`, they share the loops inside.
[[nodiscard]] Transformed unroll(Kernel kernel, const Selection& loop, int factor, bool jam);

/// Runs consecutive iterations in the lanes of a vector. If `lanes` is 0, as many as `vector_bytes` hold of
/// the widest type that the loop computes in.
[[nodiscard]] Transformed vectorize(Kernel kernel, const Selection& loop, int lanes, int vector_bytes);

struct Sharing {
  std::string schedule = {};  ///< `static`, `dynamic` or `guided`; empty for the default.
  int chunk = 0;
  int collapse = 1;
};

/// Shares the iterations among threads.
[[nodiscard]] Transformed parallel(Kernel kernel, const Selection& loop, const Sharing& sharing);
/// Takes that mark away, and that of an OpenMP pragma in the source.
[[nodiscard]] Transformed serial(Kernel kernel, const Selection& loop);

/// Where a recipe made nothing parallel, keeps the source's own OpenMP loops so, if that is provably safe.
[[nodiscard]] Kernel with_source_parallelism(Kernel kernel);

/// Whether jamming would be illegal, but every loop inside is unrolled in full, so that none is left to
/// share.
[[nodiscard]] bool has_nothing_to_jam(const Kernel& kernel, const Selection& loop, int factor);

}  // namespace floe
