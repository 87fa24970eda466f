#include "inspector/choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "inspector/prepare.h"
#include "inspector/step.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/affine/arguments.h"

namespace floe {
namespace {

/// Each copy adds to the output and to the C compiler's time.
constexpr std::size_t kMostBranches = 64;

int only_piece(const Kernel& kernel, const Selection& loop) {
  if (loop.size() == 1) return loop.front();
  Refusal refusal(
      fmt::format("loop {} has {} pieces, and a choice is made for one", name_of(kernel, loop), loop.size()));
  refusal.help = "a handle's `pieces` gives each";
  throw Refusal(refusal);
}

Branches branches_around(const Kernel& kernel, int loop) {
  std::optional<Branches> shared;
  for (const Placement& place : placements_in(kernel, loop)) {
    Branches own = branches_of(kernel, *place.statement);
    if (shared) own.erase(std::ranges::mismatch(own, *shared).in1, own.end());
    shared = own;
  }
  return shared.value_or(Branches{});
}

Choice& choice_of(Inspector& inspector, const Branch& branch) {
  return *std::ranges::find(inspector.choices, branch.choice, &Choice::parameter);
}

/// Whether the loop is all there is to the last branch of a choice, which can then be divided further.
bool is_untouched_rest(const Kernel& kernel, Inspector& inspector, int loop, const Branches& around) {
  const auto lies_in_it = [&](const Branches& within) { return std::ranges::starts_with(within, around); };
  const auto users = std::ranges::count_if(placements(kernel.body), [&](const Placement& place) {
    return lies_in_it(branches_of(kernel, *place.statement));
  });
  return !around.empty() &&
         around.back().number + 1 == std::ssize(choice_of(inspector, around.back()).names) &&
         !choice_of(inspector, around.back()).is_closed && users == std::ssize(placements_in(kernel, loop)) &&
         std::ranges::none_of(inspector.steps, lies_in_it, &InspectorStep::within) &&
         std::ranges::none_of(inspector.choices, lies_in_it, &Choice::within);
}

Loop copy_where(Kernel& kernel, Loop loop, const isl::set& parameters, bool is_new) {
  Nodes nodes{std::move(loop)};
  edit_loops(nodes, [&](Loop& each) { make_piece(kernel, each); });
  std::map<int, int> identities;
  for_each_statement(nodes, [&](Statement& statement) {
    statement.domain = statement.domain.intersect_params(parameters).coalesce();
    if (is_new && !identities.contains(statement.id)) identities[statement.id] = kernel.new_id();
    if (is_new) statement.id = identities[statement.id];
  });
  return std::move(*nodes.front().loop());
}

}  // namespace

Transformed branch(Kernel kernel, const Selection& loop) {
  const int piece = only_piece(kernel, loop);
  prepare_inspection(kernel);
  const auto inspector = own_inspector(kernel);
  const Branches around = branches_around(kernel, piece);
  if (!is_untouched_rest(kernel, *inspector, piece, around))
    inspector->choices.push_back({add_inspected_parameter(kernel, *inspector, "format"), around, {""}});
  Choice& choice = inspector->choices.back().names.size() == 1 ? inspector->choices.back()
                                                               : choice_of(*inspector, around.back());
  const isl::pw_aff chosen = parameter_function(0, choice.parameter->name);
  const isl::pw_aff number = constant_function(0, std::ssize(choice.names) - 1);
  choice.names.emplace_back();
  if (std::ranges::fold_left(inspector->choices, 0UZ, [](std::size_t sum, const Choice& each) {
        return sum + each.names.size();
      }) > kMostBranches)
    throw Refusal(fmt::format("a region can have {} branches", kMostBranches));

  const Loop whole = find_loop(kernel, piece);
  const Loop first = copy_where(kernel, whole, chosen.eq_set(number).params(), false);
  const Loop second = copy_where(kernel, whole, chosen.gt_set(number).params(), true);
  std::vector<Array> arrays;
  for_each_statement(whole.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses) arrays.push_back(access.array);
  });
  replace_loop(kernel, piece, {first, second});
  derive_dependences(kernel, arrays);
  return {std::move(kernel), {{first.id}, {second.id}}};
}

Transformed enter_branch(Kernel kernel, const Selection& loop, const std::string& name) {
  const Branches around = branches_around(kernel, only_piece(kernel, loop));
  if (around.empty()) throw Refusal(fmt::format("loop {} is in no branch", name_of(kernel, loop)));
  isl::set parameters = all_parameters();
  for (const Branch& each : around)
    parameters = parameters.intersect(
        parameter_function(0, each.choice->name).eq_set(constant_function(0, each.number)).params());
  kernel.focus.push_back(parameters);
  const auto inspector = own_inspector(kernel);
  Choice& choice = choice_of(*inspector, around.back());
  if (!name.empty()) choice.names[around.back().number] = name;
  choice.is_closed = choice.is_closed || around.back().number + 1 == std::ssize(choice.names);
  return {std::move(kernel)};
}

Transformed leave_branch(Kernel kernel) {
  if (kernel.focus.empty()) throw Refusal("no branch has been entered");
  kernel.focus.pop_back();
  return {std::move(kernel)};
}

}  // namespace floe
