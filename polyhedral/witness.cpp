#include "polyhedral/witness.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

std::vector<std::int64_t> numbers_of(const isl::set& set) {
  const isl::multi_val values = set.sample_point().multi_val();
  std::vector<std::int64_t> numbers(values.size());
  for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = values.at(static_cast<int>(k)).num_si();
  return numbers;
}

/// One pair of a violation, with values for the parameters.
class Example {
 public:
  explicit Example(const Violation& violation) : pair_(as_tuples(violation.pairs)) {
    const int rank = rank_of(pair_);
    for (const std::string& name : parameter_names(pair_.space())) {
      if (!involves_parameter(pair_, name)) continue;
      const std::int64_t value = fix_to_least(parameter_function(rank, name));
      sizes_.push_back(fmt::format("{} = {}", name, value));
    }
    for (const isl::pw_aff& counter : coordinates(rank, 0, rank)) counters_.push_back(fix_to_least(counter));
  }

  [[nodiscard]] const isl::set& pair() const { return pair_; }

  [[nodiscard]] std::string sizes() const {
    return sizes_.empty() ? "" : fmt::format("with {}, ", fmt::join(sizes_, ", "));
  }

  [[nodiscard]] std::string instance(const Statement& statement, std::size_t first) const {
    std::vector<std::string> values;
    for (const Variable& counter : statement.counters)
      values.push_back(fmt::format("{}={}", counter->name, counters_[first++]));
    if (values.empty()) return label_of(statement);
    return fmt::format("iteration ({}) of {}", fmt::join(values, ", "), label_of(statement));
  }

 private:
  /// Prefers values that are not negative, as sizes and counters seldom are.
  std::int64_t fix_to_least(const isl::pw_aff& function) {
    const isl::pw_aff zero = constant_function(rank_of(pair_), 0);
    const isl::set natural = pair_.intersect(function.ge_set(zero));
    const isl::val value = natural.is_empty()
                               ? function.intersect_domain(without_empty_parts(pair_)).floor().max_val()
                               : function.intersect_domain(without_empty_parts(natural)).floor().min_val();
    pair_ = pair_.intersect(function.eq_set(zero.add_constant(value)));
    return value.num_si();
  }

  isl::set pair_;
  std::vector<std::string> sizes_;
  std::vector<std::int64_t> counters_;
};

std::string cell_name(const Violation& violation, const Example& example) {
  const Dependence& dependence = *violation.dependence;
  const ArrayNode& array = *dependence.from.array;
  if (!array.has_storage() || array.kind == ArrayKind::Temporary) return array.name;
  if (!dependence.from.is_affine) return array.rank() == 0 ? array.name : "an element of " + array.name;
  const isl::set instance = first_coordinates(example.pair(), rank_of(violation.source.statement->domain));
  const std::vector<std::int64_t> subscripts = numbers_of(instance.apply(dependence.from.cells));
  Expr element = array.element;
  for (std::size_t k = 0; k < subscripts.size(); ++k)
    element = substitute_index(element, array.subscripts[k], integer(subscripts[k]));
  return to_c(element);
}

std::string reason(const Violation& violation, const Example& example) {
  const LoopPath& loops = violation.source.loops;
  if (violation.is_race && loops[violation.depth]->marks.grid.level == GridLevel::Block)
    return "and the two may run in different blocks";
  if (violation.is_race)
    return fmt::format("and loop {} would run the two on different threads", loops[violation.depth]->name);
  for (int depth = 0; depth < violation.depth; ++depth) {
    const isl::pw_aff lead = lead_at(violation.source, violation.sink, depth);
    if (as_constant(lead.intersect_domain(example.pair())) == 0) continue;
    return fmt::format("but with loop {} {} it would no longer run second", loops[depth]->name,
                       loops[depth]->marks.lanes > 1 ? "vectorised" : "unrolled and jammed");
  }
  if (violation.depth == shared_depth(violation.source, violation.sink)) return "but would now run first";
  return fmt::format("but loop {} would run it first", loops[violation.depth]->name);
}

std::string headline(const Violation& violation, const std::string& cell) {
  const Dependence& dependence = *violation.dependence;
  if (!dependence.from.array->has_storage())
    return fmt::format("would change the order of {} and {}", dependence.from.text, dependence.to.text);
  if (violation.is_race) return fmt::format("would let threads race for {}", cell);
  if (dependence.kind == DependenceKind::Flow) return fmt::format("would read {} before it is written", cell);
  if (dependence.kind == DependenceKind::Anti)
    return fmt::format("would overwrite {} before it is read", cell);
  return fmt::format("would change the order of the writes to {}", cell);
}

std::string deed(const Access& access, bool writes, const std::string& cell) {
  if (!access.array->has_storage()) return "reaches " + access.text;
  const bool is_sure = access.is_affine && access.is_certain;
  const char* verb = writes ? (is_sure ? "writes" : "may write") : (is_sure ? "reads" : "may read");
  return fmt::format("{} {}{}", verb, cell, access.lvalue ? "" : " through " + access.text);
}

}  // namespace

Illegal explain(const Violation& violation, const std::string& command) {
  const Dependence& dependence = *violation.dependence;
  const Statement& source = *violation.source.statement;
  const Statement& sink = *violation.sink.statement;
  const Example example(violation);
  const std::string cell = cell_name(violation, example);
  const bool is_alias = dependence.from.array != dependence.to.array;
  const auto place = [](const Access& access, const Statement& statement) {
    return access.location.file ? access.location : statement.location;
  };

  Illegal illegal(command + " " + headline(violation, cell));
  illegal.notes.push_back(
      {place(dependence.from, source),
       fmt::format("{}{} {}", example.sizes(), example.instance(source, 0),
                   deed(dependence.from, dependence.kind != DependenceKind::Anti, cell))});
  illegal.notes.push_back(
      {place(dependence.to, sink),
       fmt::format("{} then {}, {}", example.instance(sink, source.counters.size()),
                   deed(dependence.to, dependence.kind != DependenceKind::Flow,
                        is_alias ? dependence.to.text + ", which may be the same memory" : "it"),
                   reason(violation, example))});
  if (is_alias && dependence.from.array->storage != dependence.to.array->storage)
    illegal.help = fmt::format("if {} and {} never overlap, declare both restrict",
                               dependence.from.array->name, dependence.to.array->name);
  const int loops = std::min(violation.depth + 1, shared_depth(violation.source, violation.sink));
  for (int depth = 0; depth < loops; ++depth) illegal.loops.push_back(violation.source.loops[depth]->id);
  illegal.is_reduction = dependence.from.fold && dependence.from.fold == dependence.to.fold;
  return illegal;
}

}  // namespace floe
