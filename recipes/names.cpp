#include "recipes/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "polyhedral/inspector.h"

namespace floe {
namespace {

using Loops = std::vector<const Loop*>;

Loops loops_where(const Kernel& kernel, const std::function<bool(const Loop&)>& is_wanted) {
  Loops found;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    if (is_wanted(*path.back()) && is_in_focus(kernel, *path.back())) found.push_back(path.back());
  });
  return found;
}

Loops loops_named(const Kernel& kernel, const std::string& name) {
  return loops_where(kernel, [&](const Loop& loop) { return loop.name == name; });
}

bool is_one_family(const Loops& loops) {
  return std::ranges::all_of(loops, [&](const Loop* loop) { return loop->family == loops.front()->family; });
}

std::vector<std::string> statement_names(const Nodes& nodes) {
  std::vector<std::string> names;
  for_each_statement(nodes, [&](const Statement& statement) { names.append_range(statement.names); });
  return names;
}

/// Each once, in the order of the text.
std::vector<std::string> recipe_names(const Kernel& kernel, const Loops& loops) {
  std::vector<std::string> names;
  for (const Loop* loop : loops)
    if (std::string name = recipe_name(kernel, *loop); !std::ranges::contains(names, name))
      names.push_back(std::move(name));
  return names;
}

[[noreturn]] void refuse_unknown(const std::string& message, const std::string& name,
                                 const std::vector<std::string>& candidates) {
  Refusal refusal(message);
  refusal.help = suggest_names(name, candidates);
  throw Refusal(refusal);
}

[[noreturn]] void refuse_stale(const Past& past, const Value& handle, const std::vector<int>& entries) {
  Refusal refusal(describe(handle) + " no longer exists");
  for (const int entry : entries) {
    const auto removal = past.removals.find(entry);
    if (removal == past.removals.end()) continue;
    refusal.notes = {{removal->second, fmt::format("line {} removed it", removal->second.line())}};
  }
  throw Refusal(refusal);
}

void require_statement(const Kernel& kernel, const std::string& name) {
  const std::vector<std::string> names = statement_names(kernel.body);
  if (!std::ranges::contains(names, name)) refuse_unknown("there is no statement " + name, name, names);
}

bool was_called(const Past& past, const Loop& loop, const std::string& name) {
  return std::ranges::any_of(loop.lineage, [&](int entry) {
    const auto former = past.fused_names.find(entry);
    return former != past.fused_names.end() && former->second == name;
  });
}

/// The innermost loop of that name on each path, as in C's scopes; failing that, one fused from such a loop.
Loops named_on_paths(const Kernel& kernel, const Past& past, std::vector<LoopPath> paths,
                     const std::string& name) {
  std::set<const Loop*> found;
  for (LoopPath& path : paths) {
    std::ranges::reverse(path);
    auto match = std::ranges::find(path, name, &Loop::name);
    if (match == path.end())
      match = std::ranges::find_if(path, [&](const Loop* loop) { return was_called(past, *loop, name); });
    if (match != path.end()) found.insert(*match);
  }
  return loops_where(kernel, [&](const Loop& loop) { return found.contains(&loop); });
}

Loops around_statement(const Kernel& kernel, const Past& past, const std::string& statement,
                       const std::string& name) {
  require_statement(kernel, statement);
  std::vector<LoopPath> paths;
  std::vector<std::string> candidates;
  for (const Placement& place : placements(kernel.body)) {
    if (!std::ranges::contains(place.statement->names, statement)) continue;
    paths.push_back(place.loops);
    for (const Loop* loop : place.loops) candidates.push_back(statement + "." + loop->name);
  }
  Loops found = named_on_paths(kernel, past, paths, name);
  if (found.empty())
    refuse_unknown(fmt::format("there is no loop {} around {}", name, statement), statement + "." + name,
                   candidates);
  return found;
}

Loops by_bare_name(const Kernel& kernel, const Past& past, const std::string& name) {
  Loops found = loops_named(kernel, name);
  if (found.empty())
    found = loops_where(kernel, [&](const Loop& loop) { return was_called(past, loop, name); });
  if (found.empty())
    refuse_unknown("there is no loop " + name, name,
                   recipe_names(kernel, loops_where(kernel, [](const Loop&) { return true; })));
  if (is_one_family(found)) return found;
  Refusal refusal(fmt::format("several loops are called {}", name));
  refusal.help = fmt::format("say which: \"{}\"", fmt::join(recipe_names(kernel, found), "\" or \""));
  throw Refusal(refusal);
}

Loops by_name(const Kernel& kernel, const Past& past, const std::string& name, const Selection& inside) {
  if (const std::size_t dot = name.rfind('.'); dot != std::string::npos)
    return around_statement(kernel, past, name.substr(0, dot), name.substr(dot + 1));
  std::vector<LoopPath> paths;
  for (const int loop : inside) paths.push_back(path_to(kernel, loop));
  const Loops around = named_on_paths(kernel, past, paths, name);
  return around.empty() ? by_bare_name(kernel, past, name) : around;
}

Loops by_handle(const Kernel& kernel, const Past& past, const LoopHandle& handle) {
  if (handle.lineage.empty()) {
    Refusal refusal("that piece of a loop has no iterations");
    refusal.help = "a recipe can test for this: the handle's list of pieces is empty";
    throw Refusal(refusal);
  }
  Loops found = loops_where(kernel, [&](const Loop& loop) {
    return std::ranges::find_first_of(loop.lineage, handle.lineage) != loop.lineage.end();
  });
  if (found.empty()) refuse_stale(past, handle, handle.lineage);
  return found;
}

}  // namespace

Selection select_loops(const Kernel& kernel, const Past& past, const Value& loop, const Selection& inside) {
  const auto* handle = loop.as<LoopHandle>();
  Selection selection;
  for (const Loop* found :
       handle ? by_handle(kernel, past, *handle) : by_name(kernel, past, std::get<std::string>(loop), inside))
    selection.push_back(found->id);
  return selection;
}

int select_statement(const Kernel& kernel, const Past& past, const Value& statement) {
  const auto* handle = statement.as<StatementHandle>();
  if (statement.as<LoopHandle>()) throw Refusal(describe(statement) + " is not a statement");
  if (!handle) require_statement(kernel, std::get<std::string>(statement));
  // The statements that work ahead of one answer to its names too, and come before it.
  std::optional<int> found;
  for (const Placement& place : placements(kernel.body)) {
    const Statement& candidate = *place.statement;
    if (!is_in_focus(kernel, candidate)) continue;
    if (handle ? candidate.id != handle->id
               : !std::ranges::contains(candidate.names, std::get<std::string>(statement)))
      continue;
    if (handle || candidate.is_source) return candidate.id;
    found = found.value_or(candidate.id);
  }
  if (!found) refuse_stale(past, statement, {std::get<StatementHandle>(statement).id});
  return *found;
}

bool means_statement(const Kernel& kernel, const Value& value) {
  const auto* name = value.as<std::string>();
  if (!name) return value.as<StatementHandle>() != nullptr;
  const bool is_numbered = name->starts_with('S') && name->find_first_not_of("0123456789", 1) == name->npos;
  return loops_named(kernel, *name).empty() &&
         (is_numbered || std::ranges::contains(statement_names(kernel.body), *name));
}

LoopHandle handle_of(const Kernel& kernel, const Selection& loop) {
  const Loops pieces =
      loops_where(kernel, [&](const Loop& piece) { return std::ranges::contains(loop, piece.id); });
  return {loop, pieces.empty() ? "without iterations" : pieces.front()->name};
}

StatementHandle handle_of(const Statement& statement) { return {statement.id, label_of(statement)}; }

std::string recipe_name(const Kernel& kernel, const Loop& loop) {
  const Loops namesakes = loops_named(kernel, loop.name);
  const std::vector<std::string> statements = statement_names(loop.body);
  if (is_one_family(namesakes) || statements.empty()) return loop.name;
  return statements.front() + "." + loop.name;
}

std::set<int> identities(const Kernel& kernel) {
  std::set<int> all;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    all.insert(path.back()->lineage.begin(), path.back()->lineage.end());
  });
  for_each_statement(kernel.body, [&](const Statement& statement) { all.insert(statement.id); });
  return all;
}

}  // namespace floe
