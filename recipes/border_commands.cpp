// The commands for the borders of grids.
#include "recipes/declaring.h"
#include "transforms/affine/editing.h"
#include "transforms/stencil/nest_flat_loops.h"
#include "transforms/stencil/pad.h"
#include "transforms/stencil/split_boundary.h"

namespace floe {
namespace {

Selection loop_if_given(const Call& call) { return call.has("loop") ? call.loop() : Selection{}; }

Transformed nest_and_split(Kernel kernel, const Call& call) {
  const Selection loop = loop_if_given(call);
  Kernel nested = nest_flat_loops(std::move(kernel), loop);
  const Selection chosen = pieces_of(nested, loop);
  return split_boundary(std::move(nested), chosen);
}

Transformed only_nest(Kernel kernel, const Call& call) {
  return {nest_flat_loops(std::move(kernel), loop_if_given(call))};
}

}  // namespace

std::vector<Command> border_commands() {
  const Argument loop = optional({"loop"});
  return {
      {"split_boundary",
       {loop},
       "separates the interior, where clamps, wraps and guards fold away, and returns its loops",
       keeping_names(nest_and_split)},
      {"unflatten",
       {loop},
       "turns a loop that recovers its coordinates by / and % into a nest",
       keeping_names(only_nest)},
      {"pad",
       {{"array", Kind::Text}, loop},
       "reads a copy with a halo in place of an array with a border rule",
       checked([](Kernel k, const Call& c) { return pad(std::move(k), c.text("array"), loop_if_given(c)); })},
  };
}

}  // namespace floe
