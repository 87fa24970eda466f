#include "transforms/stencil/nest_flat_loops.h"

#include <algorithm>

#include "polyhedral/extract/block_copies.h"
#include "polyhedral/extract/extract.h"
#include "polyhedral/extract/flat_loops.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

/// The first command that has done more than mark loops or state facts, or null.
const std::string* first_change(const Kernel& kernel) {
  static const std::set<std::string> kMarking{"assume", "reassociate", "parallel", "vectorize",
                                              "unroll", "prefetch",    "align"};
  const auto found = std::ranges::find_if(
      kernel.history, [](const std::string& command) { return !kMarking.contains(command); });
  return found == kernel.history.end() ? nullptr : &*found;
}

void require_only_marked(const Kernel& kernel, const Loop& flat) {
  const std::string* command = first_change(kernel);
  if (!command) return;
  Refusal refusal("loop " + flat.name + " cannot become a nest after " + *command);
  refusal.notes.push_back({flat.location, "it recovers its coordinates by division"});
  refusal.help = "call unflatten() before " + *command;
  throw Refusal(refusal);
}

/// The offsets of the block copies inside the chosen loops.
std::set<std::size_t> block_copies(const Kernel& kernel, const Selection& loop) {
  std::set<std::size_t> offsets;
  if (first_change(kernel)) return offsets;
  for (const Placement& place : placements(kernel.body)) {
    const auto is_chosen = [&](const Loop* around) { return loop.empty() || includes(loop, around->id); };
    if (is_block_copy(place.statement->body) && std::ranges::any_of(place.loops, is_chosen))
      offsets.insert(place.statement->location.offset);
  }
  return offsets;
}

/// The loops that the source's loop has become, outermost first. `taken` are those of others from the same
/// macro.
std::vector<Loop*> successors(Kernel& nested, const Loop& old, bool is_flat, std::set<int>& taken) {
  std::vector<Loop*> found;
  edit_loops(nested.body, [&](Loop& loop) {
    const bool is_alike = loop.location.offset == old.location.offset && !taken.contains(loop.id);
    const bool is_inner = is_flat && !found.empty() && found.back()->body.size() == 1 &&
                          found.back()->body.front().loop() == &loop;
    if (is_alike && (found.empty() ? is_flat || loop.name == old.name : is_inner)) found.push_back(&loop);
  });
  for (const Loop* loop : found) taken.insert(loop->id);
  return found;
}

void inherit(const std::vector<Loop*>& nest, const Loop& old) {
  Loop& outer = *nest.front();
  outer.lineage.append_range(old.lineage);
  nest.back()->marks = old.marks;
  nest.back()->marks.parallel = false;
  nest.back()->marks.collapse = 1;
  outer.marks.parallel = old.marks.parallel;
  outer.marks.schedule = old.marks.schedule;
  outer.marks.collapse = old.marks.collapse;
}

void inherit_facts(Kernel& nested, const Kernel& old) {
  nested.may_reassociate = old.may_reassociate;
  nested.history = old.history;
  if (!std::ranges::contains(old.history, "assume")) return;
  for (const Parameter& parameter : old.parameters) {
    const auto is_it = [&](const Parameter& own) { return own.variable->name == parameter.variable->name; };
    if (std::ranges::none_of(nested.parameters, is_it)) nested.parameters.push_back(parameter);
  }
  nested.context = nested.context.intersect(old.context);
  nested.requirements.append_range(old.requirements);
}

}  // namespace

Kernel nest_flat_loops(Kernel kernel, const Selection& loop) {
  const std::map<std::size_t, std::string> names = find_flat_loops(*kernel.region);
  std::set<std::size_t> offsets = block_copies(kernel, loop);
  std::set<int> flat;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    const Loop& own = *path.back();
    const auto name = names.find(own.location.offset);
    const auto is_chosen = [&](const Loop* around) { return loop.empty() || includes(loop, around->id); };
    if (name == names.end() || name->second != own.name || own.is_pinned ||
        std::ranges::none_of(path, is_chosen))
      return;
    require_only_marked(kernel, own);
    offsets.insert(own.location.offset);
    flat.insert(own.id);
  });
  if (offsets.empty()) return kernel;
  Kernel nested = extract_nested(*kernel.region, offsets, kernel.last_id);
  std::set<int> taken;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    const std::vector<Loop*> nest = successors(nested, *path.back(), flat.contains(path.back()->id), taken);
    if (!nest.empty()) inherit(nest, *path.back());
  });
  inherit_facts(nested, kernel);
  return nested;
}

}  // namespace floe
