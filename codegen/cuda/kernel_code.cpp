#include "codegen/cuda/kernel_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/cuda/banks.h"
#include "codegen/cuda/barriers.h"
#include "codegen/cuda/dialect.h"
#include "codegen/cuda/fixed_loops.h"
#include "codegen/cuda/wide_moves.h"
#include "codegen/cuda/widths.h"
#include "codegen/scan.h"
#include "codegen/tidy.h"
#include "polyhedral/inspector.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe::cuda {
namespace {

/// More would not fit the memory that all resident threads need together.
constexpr std::int64_t kMostPrivateBytes = 16 * 1024;

constexpr std::int64_t kMostNumberedTrips = 16;

/// Index arithmetic does not see through `const`.
Expr index_reference(const Variable& constant) {
  return make_expr({.kind = ExprKind::Variable, .type = index_type(), .variable = constant});
}

/// The branches of a shortcut differ only for vectors.
Stmt without_shortcuts(const Stmt& code) {
  return block({rewrite_stmts(
      code, [](const Stmt& stmt) { return stmt->text == kShortcut ? stmt->children[1] : stmt; })});
}

void keep_only(Nodes& nodes, std::span<const int> path) {
  std::erase_if(nodes, [&](const Node& node) { return !node.loop() || node.loop()->id != path.front(); });
  if (path.size() > 1) keep_only(nodes.front().loop()->body, path.subspan(1));
}

void require_small_arrays(const Stmt& code) {
  visit_stmts(code, [](const Stmt& stmt) {
    if (stmt->kind != StmtKind::Declare) return;
    const std::int64_t bytes = stmt->variable->type->bytes;
    if (bytes > 0 && bytes <= kMostPrivateBytes) return;
    Refusal refusal(
        fmt::format("each thread would need its own {}, which must have a constant size of up to {} bytes",
                    stmt->variable->name, kMostPrivateBytes));
    refusal.help = "tile the loops that use it, or map one of them to threads";
    throw Refusal(refusal);
  });
}

/// A value that a thread knows from the start.
struct Position {
  Variable variable;
  Expr value;
  Expr magnitude;  ///< No smaller than the value's.
};

class KernelWriter {
 public:
  KernelWriter(const DeviceModel& model, const Launch& launch) : launch_(launch), view_(model.kernel) {
    for (const Loop* loop : path_to(view_, launch.loop)) path_.push_back(loop->id);
    keep_only(view_.body, path_);
    for (int depth = 0; depth < launch.depth; ++depth) fix_host_loop(find_loop(view_, path_[depth]), depth);
    const isl::set reached = iterations(path_to(model.kernel, launch.loop).back()->body, launch.depth);
    if (reached.n_basic_set() == 1)
      view_.context =
          view_.context.intersect(tuple_map(0, hosts_).intersect_range(reached).domain().params());
    const Loop* blocks = &find_loop(view_, launch.loop);
    for (int level = 0; level < std::ssize(launch.axes); ++level) {
      blocks = blocks->body.front().loop();
      fix_block(model, blocks->name, launch.depth + 1 + level, launch.axes[level]);
    }
    fix_thread();
    number_trips(view_.body, 0);
  }

  KernelCode write(Arguments& arguments) && {
    Stmt code =
        without_unread_variables(with_tests_hoisted(substitute(without_shortcuts(scan(view_)), renamed_)));
    require_small_arrays(code);
    code = arguments.relocated(with_calls_resolved(code), own_variables());
    code = with_wide_moves(with_fixed_loops(code, last_threads_), memories(arguments));
    require_uniform_barriers(code, {std::from_range, threads_});
    const auto [declarations, body] = with_shared_arrays(code);
    code = with_wide_values(with_cuda_types(with_initialisers(body)));
    choose_width(code, arguments);
    result_.body = with_positions(with_unroll_pragmas(code));
    result_.shared = declarations;
    return std::move(result_);
  }

 private:
  /// Returns isl's name for it, which no variable has.
  std::string add_position(const std::string& name, const Expr& value, const Expr& magnitude) {
    const Variable hidden = make_variable(fmt::format("@{}", view_.parameters.size()), index_type());
    view_.parameters.push_back({hidden, nullptr, all_parameters()});
    const Variable variable = make_variable(name, with_const(index_type(), true));
    positions_.push_back({variable, value, magnitude});
    renamed_[hidden] = index_reference(variable);
    return hidden->name;
  }

  void restrict_to(const std::function<isl::set(const Statement&)>& condition) {
    for_each_statement(view_.body, [&](Statement& statement) {
      statement.domain = statement.domain.intersect(condition(statement));
    });
  }

  /// One trip stands for all of a pinned loop's.
  void fix_host_loop(Loop& loop, int depth) {
    const Expr counter = reference(make_variable(loop.name + "_now", cuda_type(integer_type(8, true))));
    result_.host_counters.push_back(counter->variable);
    hosts_.push_back(std::exchange(loop.is_pinned, false)
                         ? constant_function(0, 0)
                         : parameter_function(0, add_position(loop.name, counter, counter)));
    restrict_to([&](const Statement& statement) {
      return statement.transform[depth].eq_set(extended(hosts_.back(), rank_of(statement.domain)));
    });
  }

  void fix_block(const DeviceModel& model, const std::string& name, int depth, int axis) {
    const isl::set all = iterations(path_to(model.kernel, launch_.loop).back()->body, depth + 1);
    const isl::map values =
        without_outputs(as_relation(all.intersect_params(model.kernel.context), launch_.depth), 0,
                        depth - launch_.depth)
            .coalesce();
    const isl::set points = as_tuples(values);
    const isl::pw_aff value = coordinate(launch_.depth + 1, launch_.depth);
    const auto residue = as_constant(value.mod(last_stride(points)).intersect_domain(points));
    const BlockRange& range = result_.grid[axis].emplace(least_output(values, 0), greatest_output(values, 0),
                                                         residue ? last_stride(points) : 1);
    const auto spelt = [&](const isl::pw_aff& end) {
      return value_expr(end, names_of(model.kernel.parameters), result_.host_counters);
    };
    const std::string step = range.step == 1 ? "" : fmt::format("{} * ", range.step);
    const std::string parameter =
        add_position(name,
                     verbatim(fmt::format("origin.{0} + {1}(Index)blockIdx.{0}", kAxisNames[axis], step),
                              index_type(), {}),
                     conditional(integer(1), spelt(range.first), spelt(range.last)));
    restrict_to([&](const Statement& statement) {
      return statement.transform[depth].eq_set(parameter_function(rank_of(statement.domain), parameter));
    });
    // The grid has every step between two values, so it lies in their convex hull.
    std::vector<isl::pw_aff> own = hosts_;
    own.push_back(parameter_function(0, parameter));
    const isl::set launched =
        isl::set(isl::manage(isl_set_simple_hull(isl_set_remove_divs(points.copy()))))
            .intersect(
                value.mod(range.step).eq_set(constant_function(launch_.depth + 1, residue.value_or(0))));
    view_.context = view_.context.intersect(tuple_map(0, own).intersect_range(launched).domain().params());
  }

  /// A coordinate of the thread, from 0 to before `count`.
  isl::pw_aff add_coordinate(const std::string& name, const Expr& value, int count) {
    const isl::pw_aff thread = parameter_function(0, add_position(name, value, integer(kMostThreads)));
    threads_.push_back(positions_.back().variable);
    last_threads_[threads_.back()] = count - 1;
    view_.context = view_.context.intersect(thread.ge_set(constant_function(0, 0))
                                                .intersect(thread.lt_set(constant_function(0, count)))
                                                .params());
    return count == 1 ? constant_function(0, 0) : thread;
  }

  /// isl gets a copy's columns and rows as parameters of their own. As quotients they would spoil its
  /// subscripts.
  std::vector<isl::pw_aff> columns_and_rows(int length) {
    const BlockShape& shape = launch_.shape;
    Expr number = integer(0);
    for (const int axis : {2, 1, 0})
      if (shape[axis] > 1)
        number = index_add(index_multiply(number, integer(shape[axis])), index_reference(threads_[axis]));
    const isl::pw_aff column = add_coordinate("column", index_binary("%", number, integer(length)), length);
    return {column, add_coordinate("row", index_binary("/", number, integer(length)),
                                   (threads_in(shape) - 1) / length + 1)};
  }

  void fix_thread() {
    std::map<int, std::vector<isl::pw_aff>> coordinates;  // By the length of a row of threads.
    for (const int axis : {0, 1, 2})
      coordinates[0].push_back(add_coordinate(
          fmt::format("t{}", kAxisNames[axis]),
          verbatim(fmt::format("threadIdx.{}", kAxisNames[axis]), index_type(), {}), launch_.shape[axis]));
    if (launch_.shape[2] == 1) coordinates[launch_.shape[0]] = coordinates[0];
    restrict_to([&](const Statement& statement) {
      const auto [own, is_new] = coordinates.try_emplace(statement.thread_row);
      if (is_new) own->second = columns_and_rows(statement.thread_row);
      isl::set mine = all_tuples(rank_of(statement.domain));
      for (std::size_t axis = 0; axis < statement.thread.size(); ++axis)
        mine = mine.intersect(statement.thread[axis].eq_set(extended(own->second[axis], rank_of(mine))));
      return mine;
    });
  }

  /// A short loop with a stride counts its trips instead, so that it can be unrolled with constant
  /// subscripts.
  void number_trips(Nodes& nodes, int depth) {
    for (Node& node : nodes) {
      Loop* loop = node.loop();
      if (!loop) continue;
      const auto is_everyones = [](const Placement& place) { return place.statement->thread.empty(); };
      const bool is_candidate =
          depth >= launch_.body_depth() && loop->marks.trips == 0 && !loop->depends_on_data() &&
          std::ranges::none_of(placements(loop->body), is_everyones) && loop_stride(*loop, depth) > 1;
      const auto numbering = is_candidate ? std::optional(numbering_of(view_, *loop, depth)) : std::nullopt;
      number_trips(loop->body, depth + 1);
      if (!numbering || numbering->count.value_or(INT32_MAX) > kMostNumberedTrips) continue;
      for_each_statement(
          loop->body, [&](Statement& statement) { statement.transform[depth] = numbering->of(statement); });
      loop->marks.trips = numbering->count.value_or(0);
    }
  }

  [[nodiscard]] std::set<Variable> own_variables() const {
    std::set<Variable> own{std::from_range, result_.host_counters};
    for (const Position& position : positions_) own.insert(position.variable);
    for (const Array& array : launch_.shared) own.insert(array->root);
    return own;
  }

  [[nodiscard]] Memories memories(const Arguments& arguments) const {
    Memories all{.may_alias = !view_.aliases.empty()};
    for (const Array& array : launch_.shared) {
      all.shared.insert(array->root);
      if (array->device.is_filled_ahead) all.filled_ahead.insert(array->root);
    }
    for (const Argument& argument : arguments.all())
      if (argument.is_pointer()) all.global.insert(argument.variable);
    return all;
  }

  /// The arrays, padded against bank conflicts, and the code that uses those.
  [[nodiscard]] std::pair<std::vector<Variable>, Stmt> with_shared_arrays(const Stmt& code) const {
    std::int64_t room = kMostSharedBytes;
    for (const Array& array : launch_.shared) room -= (array->root->type->bytes + 15) / 16 * 16;
    std::vector<Variable> arrays;
    Substitution padded;
    for (const Array& array : launch_.shared) {
      Type type = array->root->type;
      if (array->expanded_rank > 1 && array->rank() == array->expanded_rank && !array->device.keeps_padding)
        type = with_padding(type,
                            best_padding(with_positions(code), array->root, threads_, launch_.shape, room));
      room -= type->bytes - array->root->type->bytes;
      padded[array->root] = reference(arrays.emplace_back(make_variable(array->name, cuda_type(type))));
    }
    return {arrays, substitute(code, padded)};
  }

  void choose_width(const Stmt& code, Arguments& arguments) {
    std::vector<Stmt> worst;
    for (const Position& position : positions_)
      worst.push_back(declare(position.variable, position.magnitude));
    const Stmt all = block({arguments.relocated(block(worst), own_variables()), code});
    std::vector<Variable> sizes = result_.host_counters;
    for (const Parameter& parameter : view_.parameters) sizes.push_back(arguments.passed(parameter.variable));
    std::erase_if(sizes, [&](const Variable& size) { return !size || !mentions(all, size); });
    result_.narrow_limit = limit_for_narrow_indices(all, {std::from_range, sizes});
    result_.sizes = std::move(sizes);
  }

  [[nodiscard]] Stmt with_positions(Stmt code) const {
    for (const Position& position : positions_ | std::views::reverse)
      if (mentions(code, position.variable)) code = block({declare(position.variable, position.value), code});
    return code;
  }

  const Launch& launch_;
  Kernel view_;  ///< Of one thread.
  std::vector<int> path_;
  std::vector<isl::pw_aff> hosts_;  ///< The values of the host's loops, as parameters.
  std::vector<Position> positions_;
  std::vector<Variable> threads_;  ///< The coordinates, from x on.
  std::map<Variable, std::int64_t> last_threads_;
  Substitution renamed_;
  KernelCode result_;
};

}  // namespace

KernelCode kernel_code(const DeviceModel& model, const Launch& launch, Arguments& arguments) {
  return KernelWriter(model, launch).write(arguments);
}

}  // namespace floe::cuda
