#include "inspector/entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/openmp/threads.h"
#include "codegen/scan.h"
#include "polyhedral/footprint.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// The statement inside a loop for each of its entries' counters, after the `outer` ones that it has.
Node entry_nest(Kernel& kernel, const Entries& entries, std::vector<isl::pw_aff> outer,
                const isl::set& points, const Stmt& body) {
  const int rank = rank_of(points);
  outer.append_range(coordinates(rank, 0, rank));
  Node nest = Statement{.id = kernel.new_id(),
                        .counters = entries.counters,
                        .domain = points,
                        .bounds = entries.bounds,
                        .transform = std::move(outer),
                        .body = body};
  for (int k = rank; k-- > 0;) {
    Loop loop = new_loop(kernel, entries.counters[k]->name);
    loop.is_descending = entries.is_descending[k];
    loop.body.push_back(std::move(nest));
    nest = std::move(loop);
  }
  return nest;
}

isl::set with_values(isl::set points, const std::vector<isl::pw_aff>& functions,
                     const std::vector<Variable>& values) {
  for (std::size_t k = 0; k < functions.size(); ++k)
    points = points.intersect(functions[k].eq_set(parameter_function(rank_of(points), values[k]->name)));
  return points;
}

}  // namespace

Positions counters_in(const isl::pw_aff& function) {
  Positions found;
  for (int k = 0; k < isl_pw_aff_dim(function.get(), isl_dim_in); ++k) {
    bool is_involved = function.n_piece() > 1 && isl_pw_aff_involves_dims(function.get(), isl_dim_in, k, 1);
    function.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
      is_involved = is_involved || isl_aff_involves_dims(piece.at(0).get(), isl_dim_in, k, 1);
    });
    if (is_involved) found.push_back(k);
  }
  return found;
}

Positions entry_counters(const Statement& statement, const Stmt& code,
                         const std::vector<isl::pw_aff>& functions) {
  Positions found;
  for (int k = 0; k < std::ssize(statement.counters); ++k) {
    const Variable& counter = statement.counters[k];
    const auto is_bound_up = [&](const Bound& bound) {
      return bound.counter == counter || mentions(bound.value, counter);
    };
    const auto is_argument = [&](const isl::pw_aff& function) {
      return std::ranges::contains(counters_in(function), k);
    };
    if (std::ranges::any_of(statement.bounds, is_bound_up) || (code && mentions(code, counter)) ||
        std::ranges::any_of(functions, is_argument))
      found.push_back(k);
  }
  return found;
}

Positions positions_of(const Statement& statement, const std::vector<Variable>& counters) {
  Positions found;
  for (const Variable& counter : counters) {
    const auto own = std::ranges::find(statement.counters, counter);
    if (own == statement.counters.end())
      throw Refusal(fmt::format("{} does not run over {} as the statements beside it do", label_of(statement),
                                counter->name),
                    statement.location);
    found.push_back(static_cast<int>(own - statement.counters.begin()));
  }
  return found;
}

isl::map selection_of(const Statement& statement, const Positions& counters) {
  const int rank = static_cast<int>(statement.counters.size());
  std::vector<isl::pw_aff> kept;
  for (const int counter : counters) kept.push_back(coordinate(rank, counter));
  return tuple_map(rank, kept);
}

int counter_of_loop(const Placement& place, int depth, bool may_be_tiled) {
  const Statement& statement = *place.statement;
  const Positions own = counters_in(statement.transform[depth]);
  const auto has_it = [&](const isl::pw_aff& value) {
    return std::ranges::contains(counters_in(value), own[0]);
  };
  const auto loop = statement.transform.begin() + depth;
  if (own.size() != 1 || std::any_of(loop + 1, statement.transform.end(), has_it) ||
      (!may_be_tiled && std::any_of(statement.transform.begin(), loop, has_it))) {
    Refusal refusal(fmt::format("loop {} no longer runs over one counter of {}", place.loops[depth]->name,
                                label_of(statement)));
    refusal.help = "tile or skew it after this command";
    throw Refusal(refusal);
  }
  return own[0];
}

const Loop* row_loop(const Kernel& kernel, int loop) {
  const Placement place = placements_in(kernel, loop).front();
  const Statement& statement = *place.statement;
  const int depth = depth_of(kernel, loop);
  const auto has_counter = [&](int level, const std::function<bool(const Variable&)>& is_wanted) {
    return std::ranges::any_of(counters_in(statement.transform[level]),
                               [&](int k) { return is_wanted(statement.counters[k]); });
  };
  for (int outer = depth; outer-- > 0;) {
    for (const Bound& bound : statement.bounds)
      if (has_counter(depth, [&](const Variable& own) { return own == bound.counter; }) &&
          has_counter(outer, [&](const Variable& other) { return mentions(bound.value, other); }))
        return place.loops[outer];
  }
  return nullptr;
}

Entries Entries::of(const Kernel& kernel, const Placement& place, const Positions& counters) {
  const Statement& statement = *place.statement;
  Entries entries{{}, statement.domain.apply(selection_of(statement, counters)), {}, {}};
  for (const Branch& branch : branches_of(kernel, statement))
    entries.points = entries.points.project_out_param(
        isl::manage(isl_id_alloc(isl_context().get(), branch.choice->name.c_str(), nullptr)));
  entries.points = entries.points.coalesce();
  for (const int counter : counters) {
    entries.counters.push_back(statement.counters[counter]);
    bool is_descending = false;
    for (std::size_t depth = 0; depth < place.loops.size(); ++depth)
      if (counters_in(statement.transform[depth]) == Positions{counter})
        is_descending = place.loops[depth]->is_descending;
    entries.is_descending.push_back(is_descending);
  }
  for (const Bound& bound : statement.bounds)
    if (std::ranges::contains(entries.counters, bound.counter)) entries.bounds.push_back(bound);
  return entries;
}

isl::pw_aff Entries::function(const Statement& statement, const isl::pw_aff& of_instances) const {
  const int rank = static_cast<int>(counters.size());
  std::vector<isl::pw_aff> instance(statement.counters.size(), constant_function(rank, 0));
  int next = 0;
  for (const int position : positions_of(statement, counters)) instance[position] = coordinate(rank, next++);
  const isl::pw_aff total =
      of_instances.n_piece() == 1 ? of_instances.gist(of_instances.domain()) : of_instances;
  return compose(total, rank, instance);
}

Expr Entries::value(const Kernel& kernel, const isl::pw_aff& function) const {
  return value_expr(function, names_of(kernel.parameters), counters);
}

Groups::Groups(const Kernel& kernel, Entries entries, std::vector<isl::pw_aff> functions,
               std::vector<std::string> names)
    : entries_(std::move(entries)),
      functions_(std::move(functions)),
      names_(std::move(names)),
      groups_(entries_.points.apply(tuple_map(rank_of(entries_.points), functions_)).coalesce()) {
  blank_.region = kernel.region;
  blank_.parameters = kernel.parameters;
  blank_.context = kernel.context;
  for (std::size_t k = 0; k < functions_.size(); ++k)
    values_.push_back(make_variable(fmt::format("#group{}", k), index_type()));
}

Expr Groups::number() const {
  Expr number = integer(0);
  for (int depth = 0; depth < std::ssize(values_); ++depth) {
    const isl::set values = first_coordinates(groups_, depth + 1);
    const std::int64_t stride = last_stride(values);
    const auto span = span_of_values(blank_, as_relation(values, depth));
    isl::pw_aff steps = coordinate(depth + 1, depth);
    if (span) {
      steps = steps.sub(extended(span->origin, 1));
      number = index_multiply(number, index_floor_divide(index_add(span->extent, stride - 1), stride));
    }
    const Expr index =
        value_expr(steps.scale_down(stride).floor().intersect_domain(values), names_of(blank_.parameters),
                   {values_.begin(), values_.begin() + depth + 1});
    number = index_add(number, index);
  }
  return number;
}

Expr Groups::value_in_group(const isl::pw_aff& function) const {
  IslNames names = names_of(blank_.parameters);
  for (const Variable& value : values_) names[value->name] = reference(value);
  const isl::set group = with_values(entries_.points, functions_, values_);
  return value_expr(function.gist(group).intersect_domain(group), names, entries_.counters);
}

Stmt Groups::for_each(const Stmt& body, const Threading& threading, bool backwards) const {
  Kernel kernel = blank_;
  const int rank = static_cast<int>(values_.size());
  // The entries, which do nothing here, give the ragged loops among the groups' their ranges.
  Nodes nest{Statement{.id = kernel.new_id(),
                       .counters = values_,
                       .domain = groups_,
                       .transform = coordinates(rank, 0, rank),
                       .body = body}};
  if (!is_bounded(groups_))
    nest.push_back(entry_nest(kernel, entries_, functions_, entries_.points, block({})));
  for (int depth = rank; depth-- > 0;) {
    Loop loop = new_loop(kernel, names_[depth]);
    loop.is_descending = backwards;
    if (depth == 0 && threading.is_parallel) loop.marks = {.parallel = true, .schedule = "guided"};
    loop.body = std::move(nest);
    nest = {std::move(loop)};
  }
  kernel.body = std::move(nest);
  const Stmt loops = scan(std::move(kernel));
  if (rank == 0 || !threading.is_parallel) return block({threading.start, loops, threading.finish});
  const Role role = threading.is_exclusive ? Role::Exclusive : Role::EveryThread;
  const Stmt team =
      section(Role::Team,
              block({threading.start, loops, threading.finish ? section(role, threading.finish) : nullptr}));
  return with_openmp(threading.start ? team : loops, [](int, int) { return true; });
}

Stmt Groups::for_each_of(const Entries& entries, const std::vector<isl::pw_aff>& functions,
                         const Stmt& body) const {
  Kernel kernel = blank_;
  const int rank = static_cast<int>(values_.size());
  for (const Variable& value : values_) kernel.parameters.push_back({value, nullptr, all_parameters()});
  kernel.context =
      kernel.context.intersect(with_values(groups_, coordinates(rank, 0, rank), values_).params());
  kernel.body = {entry_nest(kernel, entries, {}, with_values(entries.points, functions, values_), body)};
  return scan(std::move(kernel));
}

Stmt for_all_entries(const Kernel& kernel, const Entries& entries, const Stmt& body,
                     const Threading& threading) {
  const bool has_rows = threading.is_parallel && !entries.counters.empty();
  const Groups rows(kernel, entries, coordinates(rank_of(entries.points), 0, has_rows ? 1 : 0),
                    {has_rows ? entries.counters[0]->name : ""});
  return rows.for_each(rows.for_each_entry(body), threading);
}

std::optional<Span> span_of_values(const Kernel& kernel, const isl::map& values) {
  if (const auto fixed = fixed_window(values)) return Span{fixed->origin, integer(fixed->extent)};
  if (!is_bounded(values.range())) return std::nullopt;
  const isl::map all = as_relation(values.range(), 0);
  const isl::pw_aff least = least_output(all, 0);
  const isl::pw_aff extent = greatest_output(all, 0).sub(least).add_constant(1);
  return Span{extended(least.gist(least.domain()), domain_rank(values)),
              index_max(value_expr(extent, names_of(kernel.parameters)), integer(1))};
}

}  // namespace floe
