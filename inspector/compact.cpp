#include "inspector/compact.h"

#include <fmt/format.h>

#include <algorithm>

#include "inspector/executor.h"
#include "inspector/prepare.h"
#include "polyhedral/legality.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/distribute.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

Selection lay_out(Kernel& kernel, const Layout& layout, const Padding& padding,
                  const std::string& name = {}) {
  require_order_kept(kernel, layout, padding.separates_full_items);
  const Statement user = *placements_in(kernel, layout.path[layout.key_depth]->id).front().statement;
  SlotInspector slots(kernel, layout, user, padding);
  return build_executor(kernel, layout, slots, name);
}

Transformed lay_out_pieces(Kernel kernel, const Selection& loop, Form form, Padding padding) {
  require_changeable(kernel, loop);
  prepare_inspection(kernel);
  Selection made;
  for (const int piece : loop) {
    const Layout layout = plan_layout(kernel, piece, form, padding.across);
    padding.separates_full_items = padding.separates_full_items && !layout.lanes.empty();
    made.append_range(lay_out(kernel, layout, padding));
  }
  return {std::move(kernel), {made}};
}

/// Distributes the loops from `outer` inwards until each holds only the next on the way to `inner`. Returns
/// the copy of `outer` that holds it.
int isolate(Kernel& kernel, int outer, int inner) {
  const int first = depth_of(kernel, outer);
  for (int depth = depth_of(kernel, inner) - 1; depth >= first; --depth) {
    const Loop& around = *path_to(kernel, inner)[depth];
    if (around.body.size() > 1) kernel = distribute(kernel, {around.id}).kernel;
  }
  check_legality(kernel, "coalesce, which must distribute the loops first,");
  return path_to(kernel, inner)[first]->id;
}

}  // namespace

Transformed coalesce(Kernel kernel, const std::vector<Selection>& loops, const std::string& name) {
  require_nested(kernel, loops);
  for (const Selection& loop : loops) require_changeable(kernel, loop);
  if (!name.empty()) require_loop_names({name}, 1);
  const std::string chosen = name.empty() ? numbered_name("k", names_in_nest(kernel, loops)) : name;
  prepare_inspection(kernel);
  Selection made;
  for (const int inner : loops.back()) {
    const LoopPath path = path_to(kernel, inner);
    const Selection outermost = pieces_of(kernel, loops.front());
    const auto outer =
        std::ranges::find_if(path, [&](const Loop* loop) { return includes(outermost, loop->id); });
    if (outer == path.end() || path.end() - outer != std::ssize(loops))
      throw Refusal("coalesce takes loops that follow each other inwards, outermost first");
    const Layout layout =
        plan_layout(kernel, isolate(kernel, (*outer)->id, inner), Form::Sequence, {}, inner);
    if (layout.path.back()->id != inner)
      throw Refusal(
          fmt::format("coalesce must take in loop {} too, since data bound it", layout.path.back()->name));
    made.append_range(lay_out(kernel, layout, {}, chosen));
  }
  return {std::move(kernel), {made}};
}

Transformed compact(Kernel kernel, const Selection& loop) {
  return lay_out_pieces(std::move(kernel), loop, Form::Lists, {});
}

Transformed compact_and_pad(Kernel kernel, const Selection& loop, const Padding& padding) {
  return lay_out_pieces(std::move(kernel), loop, Form::Blocks, padding);
}

}  // namespace floe
