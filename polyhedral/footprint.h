// Which cells a part of the kernel touches.
#pragma once
#include <functional>

#include "polyhedral/kernel.h"

namespace floe {

using AccessFilter = std::function<bool(const Access&)>;

/// The cells of `array` that the chosen accesses under `nodes` may touch, for each iteration of the `depth`
/// loops around them: { [values of those loops] -> cell }.
[[nodiscard]] isl::map footprint(const Nodes& nodes, int depth, const Array& array,
                                 const AccessFilter& chosen = {});

/// The cells that the source may touch through the chosen accesses, in terms of the parameters.
/// It is unbounded in a dimension whose subscript is not affine.
[[nodiscard]] isl::set source_footprint(const Kernel& kernel, const Array& array,
                                        const AccessFilter& chosen = {});

/// Values from `origin`, a function of the iteration, on.
struct FixedWindow {
  isl::pw_aff origin;
  std::int64_t extent = 0;
};
/// For { iteration -> value }: the smallest window that starts at 0 or at an affine piece of the least value.
[[nodiscard]] std::optional<FixedWindow> fixed_window(const isl::map& values);

/// Whether the cells that the access may touch all exist, even where data keep the source from touching them.
[[nodiscard]] bool touches_existing_cells(const Kernel& kernel, const Statement& statement,
                                          const Access& access);

/// The cells that are known to exist: those that the source surely touches, and all of a declared array.
[[nodiscard]] isl::set existing_cells(const Kernel& kernel, const Array& array);

}  // namespace floe
