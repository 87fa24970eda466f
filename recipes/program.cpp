#include "recipes/program.h"

#include <fmt/format.h>

#include "polyhedral/extract/extract.h"
#include "polyhedral/isl.h"
#include "recipes/interpreter.h"
#include "transforms/parallel/marks.h"

namespace floe {
namespace {

Kernel model(const Region& region) {
  std::optional<Kernel> kernel;
  try {
    with_isl_budget("the region", [&] { kernel.emplace(extract(region)); });
  } catch (Refusal& refusal) {
    if (!refusal.location.file) refusal.location = region.function.location;
    throw;
  }
  return std::move(*kernel);
}

void run_on_region(Session& session, bool is_only_region) {
  try {
    run_recipe(session);
  } catch (Refusal& refusal) {
    const Location& region = session.kernel.region->location;
    if (!is_only_region)
      refusal.notes.push_back(
          {line_location(region.file, region.line()),
           fmt::format("in region {}; the recipe runs on each, and region() tells them apart",
                       session.region_index + 1)});
    throw;
  }
  if (!session.kernel.history.empty())
    with_isl_budget("the source's parallel loops",
                    [&] { session.kernel = with_source_parallelism(session.kernel); });
}

void require_settings_used(const LoadOptions& options, const std::set<std::string>& params) {
  for (const auto& [name, value] : options.settings) {
    if (params.contains(name)) continue;
    Refusal refusal(fmt::format("--set {0}={1}: the recipe has no param(\"{0}\", ...)", name, value));
    refusal.help = suggest_names(name, {params.begin(), params.end()});
    throw Refusal(refusal);
  }
}

}  // namespace

Program load_program(const LoadOptions& options) {
  Program program{read_c(options.source, options.read), {}, {}, options.recipe ? options.recipe->path : ""};
  std::set<std::string> params;
  for (const Region& region : program.source.regions) {
    Session session{options, model(region), static_cast<int>(program.original.size())};
    program.original.push_back(session.kernel);
    if (options.recipe) run_on_region(session, program.source.regions.size() == 1);
    program.transformed.push_back(std::move(session.kernel));
    params.merge(session.params);
  }
  require_settings_used(options, params);
  return program;
}

}  // namespace floe
