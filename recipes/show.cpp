#include "recipes/show.h"

#include <fmt/format.h>

#include "polyhedral/legality.h"
#include "recipes/facts.h"
#include "recipes/names.h"

namespace floe {
namespace {

std::vector<std::string> mark_texts(const LoopMarks& marks) {
  std::vector<std::string> texts;
  if (marks.parallel) texts.emplace_back("threads");
  if (!marks.schedule.empty()) texts.push_back(fmt::format("schedule({})", marks.schedule));
  if (marks.collapse > 1) texts.push_back(fmt::format("collapse({})", marks.collapse));
  if (marks.lanes > 1) texts.push_back(fmt::format("vectorize({})", marks.lanes));
  if (marks.unroll > 1) texts.push_back(fmt::format("{}({})", marks.jam ? "jam" : "unroll", marks.unroll));
  for (const Prefetch& prefetch : marks.prefetches)
    texts.push_back(fmt::format("prefetch({}, {})", prefetch.array, prefetch.distance));
  return texts;
}

std::string loop_line(const Kernel& kernel, const Loop& loop) {
  std::vector<std::string> notes = mark_texts(loop.marks);
  if (loop.is_descending) notes.insert(notes.begin(), "descending");
  const char* freedom = can_be_parallel(kernel, loop.id) ? "parallel" : "sequential";
  notes.insert(notes.begin(), loop.is_pinned ? "pinned" : freedom);
  return fmt::format("for {}  [{}]", recipe_name(kernel, loop), fmt::join(notes, ", "));
}

std::string tree_text(const Kernel& kernel, const Nodes& nodes, const std::string& margin) {
  std::string text;
  for (const Node& node : nodes) {
    if (const Loop* loop = node.loop()) {
      text += margin + loop_line(kernel, *loop) + "\n" + tree_text(kernel, loop->body, margin + "  ");
      continue;
    }
    const Statement& statement = *node.statement();
    const std::string names =
        statement.names.empty() ? label_of(statement) : fmt::to_string(fmt::join(statement.names, ", "));
    text += fmt::format("{0}{1}: {2}\n{0}    space      {3}\n{0}    transform  {4}\n", margin, names,
                        statement_text(statement), space_text(statement), transform_text(statement));
  }
  return text;
}

std::string dependence_line(const DependenceFacts& facts) {
  std::vector<std::string> steps;
  steps.reserve(facts.loops.size());
  for (std::size_t k = 0; k < facts.loops.size(); ++k) {
    const std::optional<std::int64_t>& distance = facts.distances[k];
    steps.push_back(facts.loops[k] + ": " + (distance ? std::to_string(*distance) : facts.directions[k]));
  }
  return fmt::format("{:6} {} {} -> {} {}  ({}){}", facts.kind, facts.source.name, facts.from,
                     facts.sink.name, facts.to, fmt::join(steps, ", "),
                     facts.is_reduction ? "  reduction" : "");
}

std::string section(const std::string& title, const std::vector<std::string>& lines) {
  if (lines.empty()) return title + ": none\n";
  return fmt::format("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
}

Table tree_table(const Kernel& kernel, const Nodes& nodes) {
  Table list;
  for (const Node& node : nodes) {
    const Loop* loop = node.loop();
    if (!loop) {
      list.items.emplace_back(statement_table(*node.statement()).set("kind", "statement"));
      continue;
    }
    list.items.emplace_back(loop_table(kernel, path_to(kernel, loop->id))
                                .set("kind", "loop")
                                .set("is_parallel", can_be_parallel(kernel, loop->id))
                                .set("marks", list_of(mark_texts(loop->marks)))
                                .set("body", tree_table(kernel, loop->body)));
  }
  return list;
}

}  // namespace

std::string show_text(const Kernel& kernel) {
  const Region& region = *kernel.region;
  std::string text =
      fmt::format("{} ({}:{})", region.function.name, region.location.file->path, region.location.line());
  if (!kernel.history.empty()) text += fmt::format(" after {}", fmt::join(kernel.history, ", "));
  std::vector<std::string> dependences;
  for (const DependenceFacts& facts : dependence_facts(kernel))
    if (std::string line = dependence_line(facts); std::ranges::count(dependences, line) == 0)
      dependences.push_back(std::move(line));
  return text + "\n" + tree_text(kernel, kernel.body, "  ") + section("dependences", dependences) +
         section("tested on entry", entry_tests(kernel));
}

Table show_table(const Kernel& kernel) {
  Table dependences;
  for (const DependenceFacts& facts : dependence_facts(kernel))
    dependences.items.emplace_back(to_table(facts));
  return Table()
      .set("function", kernel.region->function.name)
      .set("line", std::int64_t{kernel.region->location.line()})
      .set("commands", list_of(kernel.history))
      .set("body", tree_table(kernel, kernel.body))
      .set("dependences", dependences)
      .set("entry_tests", list_of(entry_tests(kernel)));
}

}  // namespace floe
