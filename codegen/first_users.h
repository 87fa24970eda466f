// Which instance is the first to use each cell of the arrays that threads divide among themselves.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

/// Some instances of a statement, each of which stands for the one cell that it uses first.
struct FirstUse {
  /// Null if all threads write these cells, one after the other, as in time tiles that are dealt whole.
  const Statement* statement = nullptr;
  Array array;
  isl::map cells;  ///< One-to-one, from those instances.
};

/// How many of the loops it takes to tell which thread runs an iteration; 0 if one thread runs them all.
[[nodiscard]] int thread_depth(const LoopPath& loops);

/// A cell belongs to the first instance that writes it in a loop of threads. In an array that no such loop
/// writes, it belongs to the first that has it at the centre of its stencil. What all threads read alike,
/// such as a table of weights, is left out. So are cells that data may keep from existing.
[[nodiscard]] std::vector<FirstUse> first_uses(const Kernel& kernel);

/// The cells that the source surely uses, or failing that, those that it uses if its pinned loops make a
/// trip.
[[nodiscard]] isl::set touchable_cells(const Kernel& kernel, const Array& array);

}  // namespace floe
