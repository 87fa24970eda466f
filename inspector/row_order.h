// What the commands that reorder rows share.
#pragma once
#include "inspector/recount.h"

namespace floe {

/// The iterations of one piece of a loop, with those of the loops around it that data have a say in.
struct Rows {
  int loop = 0;
  int depth = 0;
  Variable counter;
  Entries entries;  ///< The counter is the last.
};
[[nodiscard]] Rows rows_of(const Kernel& kernel, int loop);

/// The loop comes to run over places, each of which holds the row `order[place - origin]`.
struct Places {
  Array order;
  isl::pw_aff origin;  ///< A function of the parameters.
  /// { (level if there is one, place) -> the rows that it may hold }.
  isl::map rows;
  Variable place;
  Variable level = {};
  std::vector<Bound> bounds = {};  ///< Of the place, if they are new.
};

/// Rewrites the loop's statements. A level gets its value at the loop's depth, but no loop.
void move_to_places(Kernel& kernel, const Rows& rows, const Places& places, Recounter& recounter);

}  // namespace floe
