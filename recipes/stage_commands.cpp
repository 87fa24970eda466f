// The commands that compute one stage inside another.
#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/storage.h"
#include "recipes/declaring.h"
#include "transforms/storage/compute_at.h"
#include "transforms/storage/recompute.h"

namespace floe {
namespace {

/// The arrays of that name, or else those that the statement or the loop writes.
std::set<Array> stage_arrays(const Call& call, const Value& stage) {
  const Kernel& kernel = call.kernel();
  if (const auto* name = stage.as<std::string>()) {
    if (std::set<Array> named = written_arrays_named(kernel, *name); !named.empty()) return named;
    if (std::ranges::contains(kernel.arrays, *name, &ArrayNode::name)) {
      const std::vector<Placement> all = placements(kernel.body);
      const auto is_in_loop = [&](const Placement& place) {
        return std::ranges::contains(place.loops, *name, &Loop::name);
      };
      if (std::ranges::none_of(all, is_in_loop))
        throw Refusal(fmt::format("no statement of the region writes {}", *name));
    }
  }
  const Past& past = call.session().past;
  if (means_statement(kernel, stage)) return arrays_of(kernel, {select_statement(kernel, past, stage)}, true);
  std::set<int> statements;
  for (const int piece : select_loops(kernel, past, stage))
    for (const Placement& place : placements_in(kernel, piece)) statements.insert(place.statement->id);
  return arrays_of(kernel, statements, true);
}

Transformed run_compute_at(Kernel kernel, const Call& call) {
  std::set<Array> stages;
  for (const Value& stage : call.items("producers")) stages.merge(stage_arrays(call, stage));
  return compute_at(std::move(kernel), stages, call.loop());
}

}  // namespace

std::vector<Command> stage_commands() {
  return {{"compute_at",
           {{"producers", Kind::Place, Count::List}, {"loop"}},
           "computes, in each iteration of a loop, the part of earlier stages that it reads",
           checked(run_compute_at)}};
}

}  // namespace floe
