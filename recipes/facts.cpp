#include "recipes/facts.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <sstream>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "inspector/loads.h"
#include "polyhedral/footprint.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/overlap.h"
#include "recipes/names.h"

namespace floe {
namespace {

/// A larger bound comes from the range of a parameter's type, and says nothing.
constexpr std::int64_t kLargestExtent = std::int64_t{1} << 24;

template <typename Object>
std::string isl_text(const Object& object) {
  std::ostringstream text;
  text << object;
  return text.str();
}

isl::map named(isl::map map, isl_dim_type side, const std::string& tuple,
               const std::vector<std::string>& names = {}) {
  for (std::size_t k = 0; k < names.size(); ++k)
    map = isl::manage(isl_map_set_dim_name(map.release(), side, k, names[k].c_str()));
  return tuple.empty() ? map : isl::manage(isl_map_set_tuple_name(map.release(), side, tuple.c_str()));
}

isl::map named_after(const isl::map& map, isl_dim_type side, const Statement& statement) {
  std::vector<std::string> counters(statement.counters.size());
  std::ranges::transform(statement.counters, counters.begin(), &VariableNode::name);
  return named(map, side, label_of(statement), counters);
}

std::string map_text(const isl::map& map) {
  return isl_text(isl::manage(isl_map_drop_unused_params(map.coalesce().release())));
}

std::string direction_of(const isl::val& least, const isl::val& greatest) {
  if (least.is_zero() && greatest.is_zero()) return "=";
  if (!least.is_neg()) return least.is_zero() ? "<=" : "<";
  if (!greatest.is_pos()) return greatest.is_zero() ? ">=" : ">";
  return "*";
}

const char* kind_name(DependenceKind kind) {
  if (kind == DependenceKind::Flow) return "flow";
  return kind == DependenceKind::Anti ? "anti" : "output";
}

DependenceFacts facts_of(const Dependence& dependence, const Placement& a, const Placement& b,
                         const isl::set& pairs) {
  DependenceFacts facts{dependence.from.array->name, kind_name(dependence.kind), handle_of(*a.statement),
                        handle_of(*b.statement),     dependence.from.text,       dependence.to.text};
  for (int depth = 0; depth < shared_depth(a, b); ++depth) {
    const isl::pw_aff lead = lead_at(a, b, depth).intersect_domain(pairs).floor();
    const isl::val least = lead.min_val();
    const isl::val greatest = lead.max_val();
    facts.loops.push_back(a.loops[depth]->name);
    facts.distances.push_back(least.eq(greatest) ? std::optional(least.num_si()) : std::nullopt);
    facts.directions.push_back(direction_of(least, greatest));
  }
  facts.is_reduction = dependence.from.array == dependence.to.array && dependence.from.fold &&
                       dependence.from.fold == dependence.to.fold;
  const isl::map relation = as_relation(pairs, rank_of(a.statement->domain));
  facts.pairs =
      map_text(named_after(named_after(relation, isl_dim_in, *a.statement), isl_dim_out, *b.statement));
  return facts;
}

/// Those of the pairs that lie in one run of the loop.
isl::set within(const Selection& loop, const Placement& a, const Placement& b, isl::set pairs) {
  if (loop.empty()) return pairs;
  for (int depth = 0; depth < shared_depth(a, b); ++depth) {
    if (std::ranges::contains(loop, a.loops[depth]->id)) return pairs;
    pairs = pairs.intersect(lead_at(a, b, depth).eq_set(constant_function(rank_of(pairs), 0)));
  }
  return isl::set::empty(pairs.space());
}

Expr with_lvalues(const Statement& statement, const Expr& expr) {
  return rewrite(expr, [&](const Expr& node) {
    if (node->kind != ExprKind::Access) return node;
    const Access& access = statement.accesses[node->value];
    // A copy has no subscripts until code is generated, so it is shown with the element that it stands for.
    if (access.array->kind == ArrayKind::Temporary && access.lvalue->kind == ExprKind::Variable &&
        access.text != access.array->name)
      return constant(fmt::format("{}({})", access.array->name, access.text), node->type);
    return with_lvalues(statement, access.lvalue);
  });
}

/// With each array as an uninterpreted function: `j < ptr(i + 1)`.
std::string bound_text(const Bound& bound) {
  std::string value = llvm::join(llvm::split(to_c(bound.value), "]["), ", ");
  std::ranges::replace(value, '[', '(');
  std::ranges::replace(value, ']', ')');
  const char* relation = bound.kind == Bound::Kind::First ? ">=" : bound.kind == Bound::Kind::End ? "<" : "=";
  return fmt::format("{} {} {}", bound.counter->name, relation, value);
}

/// The most cells that one iteration spans in a dimension, if the parameters do not decide that.
std::optional<std::int64_t> extent_of(const isl::map& cells, int dimension) {
  const isl::set distances = cells.reverse().apply_range(cells).deltas();
  const isl::val widest = distances.dim_max_val(dimension);
  if (!widest.is_int() || widest.gt(kLargestExtent)) return std::nullopt;
  return widest.num_si() + 1;
}

/// `a[][].x`. A name alone does not tell an array from its row pointers, or one field from another.
std::string shape_text(const ArrayNode& array) {
  std::string text;
  int depth = 0;
  for (const char letter : to_c(array.element)) {
    if (letter == ']') --depth;
    if (depth == 0) text += letter;
    if (letter == '[') ++depth;
  }
  return text;
}

std::int64_t element_bytes(const ArrayNode& array) { return array.element ? array.element->type->bytes : 0; }

Value line_of(const Location& location) {
  return location.file ? Value(std::int64_t{location.line()}) : Value();
}

}  // namespace

std::vector<DependenceFacts> dependence_facts(const Kernel& kernel, const Selection& loop) {
  const std::vector<Placement> all = placements(kernel.body);
  std::vector<DependenceFacts> found;
  for (const auto& dependence : kernel.dependences)
    for_each_dependent_pair(all, *dependence,
                            [&](const Placement& a, const Placement& b, const isl::set& pairs) {
                              const isl::set chosen = within(loop, a, b, pairs);
                              if (!chosen.intersect_params(kernel.context).is_empty())
                                found.push_back(facts_of(*dependence, a, b, chosen));
                            });
  return found;
}

std::string statement_text(const Statement& statement) {
  std::istringstream lines(
      to_c(map_exprs(statement.body, [&](const Expr& expr) { return with_lvalues(statement, expr); })));
  std::string text;
  for (std::string line; std::getline(lines >> std::ws, line);) text += (text.empty() ? "" : " ") + line;
  return text;
}

std::string space_text(const Statement& statement) {
  const isl::map instances = isl::manage(isl_map_from_domain(statement.domain.coalesce().release()));
  std::string text = isl_text(isl::manage(
      isl_set_drop_unused_params(named_after(instances, isl_dim_in, statement).domain().release())));
  for (const Bound& bound : statement.bounds)
    text.insert(text.rfind(" }"), (text.contains(" : ") ? " and " : " : ") + bound_text(bound));
  return text;
}

std::string transform_text(const Statement& statement) {
  const int rank = rank_of(statement.domain);
  const isl::map identity = all_tuples(rank).identity();
  // As functions the loops' values print as formulas, where a map would print constraints.
  isl::pw_multi_aff values = all_pairs(rank, 0).space().zero_multi_aff();
  for (const isl::pw_aff& value : statement.transform) values = values.flat_range_product(value);
  const isl::pw_multi_aff of_named =
      values.gist(statement.domain).pullback(named_after(identity, isl_dim_in, statement).as_pw_multi_aff());
  return isl_text(isl::manage(isl_pw_multi_aff_drop_unused_params(of_named.copy())));
}

std::vector<std::string> entry_tests(const Kernel& kernel) {
  std::vector<std::string> tests;
  tests.reserve(kernel.requirements.size());
  for (const Requirement& requirement : kernel.requirements)
    tests.push_back(fmt::format("{} (else {})",
                                isl_text(isl::manage(isl_set_drop_unused_params(requirement.holds.copy()))),
                                requirement.failure));
  for (const auto& [first, second] : pairs_to_test(kernel))
    if (std::string test = fmt::format("{} and {} do not overlap", shape_text(*first), shape_text(*second));
        !std::ranges::contains(tests, test))
      tests.push_back(std::move(test));
  for (const Array& array : kernel.arrays)
    if (array->row_rank > 0 && is_written_by_source(kernel, array) && !has_irregular_extent(kernel, array))
      tests.push_back(fmt::format("the rows of {} do not overlap", shape_text(*array)));
  return tests;
}

Table to_table(const DependenceFacts& facts) {
  Table distances;
  for (const auto& distance : facts.distances)
    distances.items.push_back(distance ? Value(*distance) : Value(false));
  return Table()
      .set("array", facts.array)
      .set("kind", facts.kind)
      .set("source", facts.source)
      .set("sink", facts.sink)
      .set("from", facts.from)
      .set("to", facts.to)
      .set("loops", list_of(facts.loops))
      .set("distances", distances)
      .set("directions", list_of(facts.directions))
      .set("is_reduction", facts.is_reduction)
      .set("pairs", facts.pairs);
}

Table access_table(const Statement& statement, const Access& access) {
  const isl::map cells = access.cells.gist_domain(statement.domain);
  return Table()
      .set("array", access.array->name)
      .set("rank", std::int64_t{access.array->rank()})
      .set("text", access.text)
      .set("statement", handle_of(statement))
      .set("reads", access.reads)
      .set("writes", access.writes)
      .set("is_affine", access.is_affine)
      .set("is_gathered", is_gathered(statement, access))
      .set("cells",
           map_text(named(named_after(cells, isl_dim_in, statement), isl_dim_out, access.array->name)));
}

Table array_table(const ArrayNode& array) {
  return Table()
      .set("name", array.name)
      .set("rank", std::int64_t{array.rank()})
      .set("element_bytes", element_bytes(array))
      .set("is_temporary", array.kind == ArrayKind::Temporary);
}

Table footprint_table(const Kernel& kernel, const Array& array, const Selection& loop) {
  const LoopPath path = loop.empty() ? LoopPath{} : path_to(kernel, loop.front());
  const int depth = static_cast<int>(path.size());
  isl::map cells = footprint(loop.empty() ? kernel.body : Nodes{}, depth, array);
  for (const int piece : loop)
    if (depth_of(kernel, piece) + 1 == depth)
      cells = cells.unite(footprint(path_to(kernel, piece).back()->body, depth, array));

  const isl::map known = cells.intersect_params(kernel.context);
  const bool is_empty = known.is_empty();
  Table extents;
  std::int64_t bytes = is_empty ? 0 : element_bytes(*array);
  bool is_constant = true;
  for (int dimension = 0; dimension < array->rank(); ++dimension) {
    const std::optional<std::int64_t> extent = is_empty ? 0 : extent_of(known, dimension);
    extents.items.push_back(extent ? Value(*extent) : Value(false));
    is_constant = is_constant && extent && !__builtin_mul_overflow(bytes, *extent, &bytes);
  }
  std::vector<std::string> names(path.size());
  std::ranges::transform(path, names.begin(), &Loop::name);
  return Table()
      .set("cells", map_text(named(named(cells, isl_dim_in, "", names), isl_dim_out, array->name)))
      .set("extents", extents)
      .set("bytes", is_constant ? Value(bytes) : Value());
}

Table loop_table(const Kernel& kernel, const LoopPath& path) {
  const Loop& loop = *path.back();
  const int depth = static_cast<int>(path.size()) - 1;
  const isl::val least = without_empty_parts(iterations(loop.body, depth + 1)).dim_min_val(depth);
  return Table()
      .set("name", loop.name)
      .set("full_name", recipe_name(kernel, loop))
      .set("depth", std::int64_t{std::ssize(path)})
      .set("line", line_of(loop.location))
      .set("is_innermost", !has_inner_loops(loop))
      .set("is_descending", loop.is_descending)
      .set("is_pinned", loop.is_pinned)
      .set("is_ragged", loop.is_ragged)
      .set("least", least.is_int() && least.abs().le(INT32_MAX) ? Value(least.num_si()) : Value())
      .set("is_threaded", loop.marks.parallel)
      .set("is_over_blocks", is_over_blocks(loop))
      .set("is_over_threads", is_over_threads(loop))
      .set("unroll", std::int64_t{loop.marks.unroll})
      .set("lanes", std::int64_t{loop.marks.lanes});
}

Table statement_table(const Statement& statement) {
  return Table()
      .set("name", label_of(statement))
      .set("depth", std::int64_t{std::ssize(statement.transform)})
      .set("line", line_of(statement.location))
      .set("text", statement_text(statement))
      .set("space", space_text(statement))
      .set("transform", transform_text(statement));
}

}  // namespace floe
