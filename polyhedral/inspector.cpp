#include "polyhedral/inspector.h"

#include <algorithm>

#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {

Branches branches_of(const Kernel& kernel, const Statement& statement) {
  Branches branches;
  if (!kernel.inspector) return branches;
  const isl::set domain = without_empty_parts(statement.domain);
  for (const Choice& choice : kernel.inspector->choices) {
    const std::string& name = choice.parameter->name;
    if (!involves_parameter(domain, name)) continue;
    const isl::val least = parameter_function(rank_of(domain), name).intersect_domain(domain).min_val();
    branches.push_back({choice.parameter, static_cast<int>(least.num_si())});
  }
  return branches;
}

isl::set context_with_choices(const Kernel& kernel) {
  isl::set context = kernel.context;
  if (!kernel.inspector) return context;
  for (const Choice& choice : kernel.inspector->choices) {
    const isl::pw_aff value = parameter_function(0, choice.parameter->name);
    context = context.intersect(value.ge_set(constant_function(0, 0)).params())
                  .intersect(value.lt_set(constant_function(0, std::ssize(choice.names))).params());
  }
  return context;
}

bool is_in_focus(const Kernel& kernel, const Statement& statement) {
  return std::ranges::none_of(kernel.focus, [&](const isl::set& branch) {
    return statement.domain.intersect_params(branch).is_empty();
  });
}

bool is_in_focus(const Kernel& kernel, const Loop& loop) {
  bool is_seen = kernel.focus.empty();
  for_each_statement(
      loop.body, [&](const Statement& statement) { is_seen = is_seen || is_in_focus(kernel, statement); });
  return is_seen;
}

}  // namespace floe
