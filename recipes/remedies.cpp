#include "recipes/remedies.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "recipes/names.h"
#include "transforms/affine/recount.h"
#include "transforms/storage/expand.h"

namespace floe {
namespace {

/// Stencils seldom reach further than this.
constexpr int kLargestSkew = 4;
constexpr int kLargestShift = 8;
/// No trial starts later, since someone is waiting for the refusal.
constexpr std::chrono::seconds kPatience{2};

/// A line to insert before the step.
struct Fix {
  std::string reason;
  std::string text;
  std::function<Kernel(Kernel)> apply;
};

/// A loop as the inserted line would name it.
struct NamedLoop {
  std::string name;
  Selection pieces;
};

NamedLoop named(const Kernel& kernel, const Loop& loop) {
  const std::string name = recipe_name(kernel, loop);
  return {name, select_loops(kernel, {}, name)};
}

/// The loops of `before` that the step names or that the conflicting iterations share, outer ones first.
std::vector<LoopPath> suspects(const Kernel& before, const Kernel& after, const Step& step,
                               const Illegal& illegal) {
  std::set<int> ids;
  for (const Selection& loop : step.loops) ids.insert(loop.begin(), loop.end());
  for (const int id : illegal.loops) {
    const std::vector<int>& lineage = path_to(after, id).back()->lineage;
    ids.insert(lineage.begin(), lineage.end());
  }
  std::vector<LoopPath> paths;
  for_each_loop(before.body, [&](const LoopPath& path) {
    if (ids.contains(path.back()->id)) paths.push_back(path);
  });
  return paths;
}

Fix reassociation() {
  return {"this is a reduction, whose rounding depends on the order; if that may change,", "reassociate()",
          [](Kernel kernel) {
            kernel.may_reassociate = true;
            return kernel;
          }};
}

void add_shifts(const Kernel& kernel, const Step& step, std::vector<Fix>& fixes) {
  const NamedLoop later = named(kernel, *path_to(kernel, step.loops.back().front()).back());
  for (int amount = 1; amount <= kLargestShift; ++amount)
    fixes.push_back({"the later loop can lag behind;", fmt::format("shift(\"{}\", {})", later.name, amount),
                     [=](Kernel old) { return shift(std::move(old), later.pieces, amount).kernel; }});
}

Array contested_array(const Kernel& after) {
  Array array;
  find_violations(
      after, [&](const Dependence& dependence) { return !is_reorderable(after, dependence); },
      [&](const Violation& violation) {
        array = violation.dependence->from.array;
        return false;
      });
  return array;
}

void add_expansions(const Kernel& kernel, const std::vector<LoopPath>& paths, const Array& array,
                    std::vector<Fix>& fixes) {
  if (!array || !array->has_storage()) return;
  for (const LoopPath& path : paths) {
    const NamedLoop loop = named(kernel, *path.back());
    fixes.push_back({fmt::format("each iteration can have its own {};", array->name),
                     fmt::format("expand(\"{}\", \"{}\")", array->name, loop.name),
                     [=](Kernel old) { return expand(std::move(old), array->name, loop.pieces).kernel; }});
  }
}

Fix skewing(const Kernel& kernel, const Loop& inner, const Loop& outer, int size) {
  const NamedLoop loop = named(kernel, inner);
  const Selection around = select_loops(kernel, {}, outer.name, loop.pieces);
  const int factor = inner.is_descending == outer.is_descending ? size : -size;
  return {fmt::format("skewing makes the dependence point forwards in {};", inner.name),
          fmt::format("skew(\"{}\", {{{} = {}}})", loop.name, outer.name, factor),
          [=](Kernel old) { return skew(std::move(old), loop.pieces, {{around, factor}}, "").kernel; }};
}

void add_skews(const Kernel& kernel, const std::vector<LoopPath>& paths, std::vector<Fix>& fixes) {
  for (int size = 1; size <= kLargestSkew; ++size)
    for (const LoopPath& path : paths)
      for (const Loop* outer : path)
        if (outer != path.back()) fixes.push_back(skewing(kernel, *path.back(), *outer, size));
}

std::vector<Fix> candidate_fixes(const Kernel& before, const Kernel& after, const Step& step,
                                 const Illegal& illegal) {
  std::vector<Fix> fixes;
  const std::vector<LoopPath> paths = suspects(before, after, step, illegal);
  if (illegal.is_reduction && !before.may_reassociate) fixes.push_back(reassociation());
  if (step.command == "fuse") add_shifts(before, step, fixes);
  add_expansions(before, paths, contested_array(after), fixes);
  add_skews(before, paths, fixes);
  return fixes;
}

bool succeeds(const std::function<void()>& work) {
  try {
    with_isl_budget("a remedy", work);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace

std::string find_remedy(const Kernel& before, const Kernel& after, const Step& step, const Illegal& illegal,
                        int line) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::vector<Fix> fixes;
  if (!succeeds([&] { fixes = candidate_fixes(before, after, step, illegal); })) return "";
  for (const Fix& fix : fixes) {
    if (std::chrono::steady_clock::now() > deadline) break;
    const auto fix_then_step = [&] {
      const Kernel fixed = fix.apply(before);
      check_legality(fixed, step.command);
      check_legality(step.transform(fixed).kernel, step.command);
    };
    if (succeeds(fix_then_step))
      return fmt::format("{} insert before line {}:\n  {}", fix.reason, line, fix.text);
  }
  if (step.fallback && succeeds([&] { check_legality(step.fallback(before).kernel, step.command); }))
    return fmt::format("this keeps the order; write instead:\n  {}", step.fallback_text);
  return "";
}

}  // namespace floe
