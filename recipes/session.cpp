#include "recipes/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "codegen/data_bounds.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// Twice what the source may have. isl's time grows steeply with depth, long before its budget is spent.
constexpr std::size_t kDeepestNest = 48;

void require_shallow(const Kernel& kernel, const std::string& command) {
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (path.size() > kDeepestNest)
      throw Refusal(fmt::format("{} would nest loops more than {} deep", command, kDeepestNest));
  });
}

/// Between `make_dense` and compaction, loops have no bounds.
bool has_dense_loops(const Kernel& kernel) {
  return std::ranges::any_of(placements(kernel.body), [](const Placement& place) {
    return std::ranges::contains(place.statement->bounds, Bound::Kind::Value, &Bound::kind);
  });
}

void replace_kernel(Session& session, Kernel next, const Location& line) {
  const std::set<int> remaining = identities(next);
  for (const int id : identities(session.kernel))
    if (!remaining.contains(id)) session.past.removals[id] = line;
  session.kernel = std::move(next);
}

Values handles_of(const Kernel& before, const Step& step, const Transformed& result) {
  Values handles;
  for (const Selection& loop : result.loops) handles.emplace_back(handle_of(result.kernel, loop));
  if (handles.empty())
    for (const Selection& loop : step.loops) handles.emplace_back(handle_of(before, loop));
  const std::vector<Placement> all = placements(result.kernel.body);
  for (const int id : result.statements) {
    const auto place = std::ranges::find(all, id, [](const Placement& other) { return other.statement->id; });
    if (place != all.end()) handles.emplace_back(handle_of(*place->statement));
  }
  return handles;
}

}  // namespace

Values Session::apply(const Step& step, const Location& line) {
  std::optional<Transformed> result;
  try {
    with_isl_budget(step.command, [&] {
      result.emplace(step.transform(kernel));
      require_shallow(result->kernel, step.command);
      check_legality(result->kernel, step.command, &kernel);
      if (!has_dense_loops(result->kernel)) require_bounded(result->kernel, kernel);
    });
  } catch (Illegal& illegal) {
    if (!result || open_trials > 0) throw;
    const std::string remedy = find_remedy(kernel, result->kernel, step, illegal, line.line());
    if (!remedy.empty()) illegal.help = remedy;
    throw;
  }
  Values handles = handles_of(kernel, step, *result);
  result->kernel.history.push_back(step.command);
  replace_kernel(*this, std::move(result->kernel), line);
  return handles;
}

void Session::roll_back(Kernel earlier, const Location& line) {
  // An identity given out twice would revive a stale handle as some other loop's.
  earlier.last_id = kernel.last_id;
  replace_kernel(*this, std::move(earlier), line);
}

std::ostream& Session::output() const { return options.recipe_output ? *options.recipe_output : std::cout; }

}  // namespace floe
