#include "transforms/affine/rename.h"

#include <set>

#include "transforms/affine/arguments.h"

namespace floe {

Transformed rename(Kernel kernel, const std::vector<Selection>& loops, const std::string& name) {
  require_loop_names({name}, 1);
  std::set<int> chosen;
  for (const Selection& loop : loops) chosen.insert_range(loop);
  const int family = kernel.new_id();
  Selection all;
  edit_loops(kernel.body, [&](Loop& loop) {
    if (!chosen.contains(loop.id)) return;
    loop.name = name;
    loop.family = family;
    all.push_back(loop.id);
  });
  return {std::move(kernel), {all}};
}

}  // namespace floe
