#include "recipes/show.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "polyhedral/grid.h"
#include "polyhedral/legality.h"
#include "recipes/facts.h"
#include "recipes/names.h"
#include "recipes/stencil_facts.h"

namespace floe {
namespace {

/// Beyond these, a statement's text and a list of like dependences hide more than they show.
constexpr std::size_t kLongestText = 240;
constexpr std::size_t kMostAlike = 9;

std::vector<std::string> mark_texts(const LoopMarks& marks) {
  std::vector<std::string> texts;
  if (marks.parallel) texts.emplace_back("threads");
  if (marks.grid.level == GridLevel::Block)
    texts.push_back(fmt::format("block.{}", kAxisNames[marks.grid.axis]));
  if (marks.grid.level == GridLevel::Thread)
    texts.push_back(fmt::format("thread.{}({})", kAxisNames[marks.grid.axis], marks.grid.threads));
  if (marks.is_dealt) texts.emplace_back("pipelined");
  if (marks.is_step) texts.emplace_back("waits");
  if (!marks.schedule.empty()) texts.push_back(fmt::format("schedule({})", marks.schedule));
  if (marks.collapse > 1) texts.push_back(fmt::format("collapse({})", marks.collapse));
  if (marks.lanes > 1) texts.push_back(fmt::format("vectorize({})", marks.lanes));
  if (marks.unroll > 1) texts.push_back(fmt::format("{}({})", marks.jam ? "jam" : "unroll", marks.unroll));
  if (!marks.aligned.empty()) texts.push_back(fmt::format("aligned({})", marks.aligned));
  for (const Prefetch& prefetch : marks.prefetches)
    texts.push_back(fmt::format("prefetch({}, {})", prefetch.array, prefetch.distance));
  return texts;
}

std::string loop_line(const Kernel& kernel, const Loop& loop) {
  std::vector<std::string> notes = mark_texts(loop.marks);
  if (loop.is_ragged) notes.insert(notes.begin(), "ragged");
  if (loop.is_descending) notes.insert(notes.begin(), "descending");
  const char* freedom = can_be_parallel(kernel, loop.id) ? "parallel" : "sequential";
  notes.insert(notes.begin(), loop.is_pinned ? "pinned" : freedom);
  return fmt::format("for {}  [{}]", recipe_name(kernel, loop), fmt::join(notes, ", "));
}

std::string shortened(const std::string& text) {
  if (text.size() <= kLongestText) return text;
  const std::size_t head = std::min(text.rfind(' ', kLongestText * 3 / 4), kLongestText * 3 / 4);
  const std::size_t tail = std::min(text.find(' ', text.size() - kLongestText / 4), text.size());
  return text.substr(0, head) + " ..." + text.substr(tail);
}

std::string tree_text(const Kernel& kernel, const Nodes& nodes, Stencils& stencils,
                      const std::string& margin) {
  std::string text;
  for (const Node& node : nodes) {
    if (const Loop* loop = node.loop()) {
      text +=
          margin + loop_line(kernel, *loop) + "\n" + tree_text(kernel, loop->body, stencils, margin + "  ");
      continue;
    }
    const Statement& statement = *node.statement();
    const std::string names =
        statement.names.empty() ? label_of(statement) : fmt::to_string(fmt::join(statement.names, ", "));
    text +=
        fmt::format("{0}{1}: {2}\n{0}    space      {3}\n{0}    transform  {4}\n", margin, names,
                    shortened(statement_text(statement)), space_text(statement), transform_text(statement));
    for (const StencilField& field : stencils[&statement])
      text += fmt::format("{}    stencil    {}\n", margin, field_text(field));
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

/// The direction that covers both.
std::string joined_direction(const std::string& a, const std::string& b) {
  if (a == b) return a;
  const auto may_be = [&](const char* signs) { return (a + b).find_first_of(signs) != std::string::npos; };
  if (may_be("<*") && may_be(">*")) return "*";
  return may_be("<") ? "<=" : ">=";
}

/// One entry for the many dependences that a stencil's reads have between the same statements.
DependenceFacts summary_of(const std::vector<DependenceFacts>& alike) {
  DependenceFacts summary = alike.front();
  const std::string many = fmt::format("{} ({} references)", summary.array, alike.size());
  for (const DependenceFacts& facts : alike) {
    if (facts.from != summary.from) summary.from = many;
    if (facts.to != summary.to) summary.to = many;
    for (std::size_t k = 0; k < facts.loops.size(); ++k) {
      if (facts.distances[k] != summary.distances[k]) summary.distances[k].reset();
      summary.directions[k] = joined_direction(summary.directions[k], facts.directions[k]);
    }
  }
  return summary;
}

std::vector<std::string> dependence_lines(const Kernel& kernel) {
  const std::vector<DependenceFacts> all = dependence_facts(kernel);
  const auto kind_of = [](const DependenceFacts& facts) {
    return std::tuple(facts.kind, facts.array, facts.source.id, facts.sink.id, facts.loops);
  };
  std::map<decltype(kind_of(all.front())), std::vector<DependenceFacts>> groups;
  for (const DependenceFacts& facts : all) groups[kind_of(facts)].push_back(facts);
  for (auto& [kind, alike] : groups)
    alike = alike.size() > kMostAlike ? std::vector{summary_of(alike)} : std::vector<DependenceFacts>{};
  std::vector<std::string> lines;
  for (const DependenceFacts& facts : all) {
    const std::vector<DependenceFacts>& summary = groups[kind_of(facts)];
    if (std::string line = dependence_line(summary.empty() ? facts : summary.front());
        !std::ranges::contains(lines, line))
      lines.push_back(std::move(line));
  }
  return lines;
}

std::string section(const std::string& title, const std::vector<std::string>& lines) {
  if (lines.empty()) return title + ": none\n";
  return fmt::format("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
}

Table tree_table(const Kernel& kernel, const Nodes& nodes, Stencils& stencils) {
  Table list;
  for (const Node& node : nodes) {
    const Loop* loop = node.loop();
    if (!loop) {
      Table statement = statement_table(*node.statement()).set("kind", "statement");
      if (const Value stencil = stencil_value(stencils[node.statement()]); !stencil.is_nil())
        statement.set("stencil", stencil);
      list.items.emplace_back(std::move(statement));
      continue;
    }
    list.items.emplace_back(loop_table(kernel, path_to(kernel, loop->id))
                                .set("kind", "loop")
                                .set("is_parallel", can_be_parallel(kernel, loop->id))
                                .set("marks", list_of(mark_texts(loop->marks)))
                                .set("body", tree_table(kernel, loop->body, stencils)));
  }
  return list;
}

}  // namespace

std::string show_text(const Kernel& kernel) {
  const Region& region = *kernel.region;
  std::string text =
      fmt::format("{} ({}:{})", region.function.name, region.location.file->path, region.location.line());
  if (!kernel.history.empty()) text += fmt::format(" after {}", fmt::join(kernel.history, ", "));
  Stencils stencils = recognise_stencils(kernel);
  return text + "\n" + tree_text(kernel, kernel.body, stencils, "  ") +
         section("dependences", dependence_lines(kernel)) + section("tested on entry", entry_tests(kernel));
}

Table show_table(const Kernel& kernel) {
  Stencils stencils = recognise_stencils(kernel);
  Table dependences;
  for (const DependenceFacts& facts : dependence_facts(kernel))
    dependences.items.emplace_back(to_table(facts));
  return Table()
      .set("function", kernel.region->function.name)
      .set("line", std::int64_t{kernel.region->location.line()})
      .set("commands", list_of(kernel.history))
      .set("body", tree_table(kernel, kernel.body, stencils))
      .set("dependences", dependences)
      .set("entry_tests", list_of(entry_tests(kernel)));
}

}  // namespace floe
