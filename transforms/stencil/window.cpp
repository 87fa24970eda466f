#include "transforms/stencil/window.h"

#include <algorithm>

#include "ast/index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "transforms/stencil/cells.h"

namespace floe {
namespace {

/// A radius of 32 along one dimension.
constexpr std::int64_t kWidestWindow = 65;

using Offsets = std::vector<std::int64_t>;

/// The counter that the loop at `depth` counts, if it is just that.
std::optional<int> counter_at(const Statement& statement, int depth) {
  const int rank = rank_of(statement.domain);
  for (int counter = rank - 1; counter >= 0; --counter)
    if (isl_pw_aff_involves_dims(statement.transform[depth].get(), isl_dim_in, counter, 1) == isl_bool_true &&
        statement.domain.is_subset(statement.transform[depth].eq_set(coordinate(rank, counter))))
      return counter;
  return std::nullopt;
}

/// { the other coordinates -> the chosen ones }.
isl::map split_off(const isl::set& set, const std::vector<int>& chosen) {
  const int rank = rank_of(set);
  std::vector<isl::pw_aff> order;
  for (int k = 0; k < rank; ++k)
    if (!std::ranges::contains(chosen, k)) order.push_back(coordinate(rank, k));
  for (const int k : chosen) order.push_back(coordinate(rank, k));
  return as_relation(set.apply(tuple_map(rank, order)), rank - static_cast<int>(chosen.size()));
}

bool accumulates_briefly(const Statement& statement, int depth) {
  const auto is_update = [](const Access& access) { return access.reads && access.writes; };
  const auto update = std::ranges::find_if(statement.accesses, is_update);
  if (update == statement.accesses.end()) return false;
  const auto counter = counter_at(statement, depth);
  const auto cell = cell_of(*update);
  if (!counter || !cell || cell->moves_with(*counter)) return false;
  const isl::map values = split_off(statement.domain, {*counter});
  return values.reverse().apply_range(values).deltas().dim_max_val(0).lt(kWidestWindow);
}

/// The trips of the loops inside `depth` around one statement: at point p, `origin(p) + offsets`.
struct Window {
  std::vector<int> counters;
  isl::set points;
  isl::multi_aff origin;
  std::vector<Offsets> offsets = {};
};

std::optional<Window> window_of(const Statement& statement, int depth) {
  std::vector<int> counters;
  for (int inner = depth; inner < std::ssize(statement.transform); ++inner) {
    const auto counter = counter_at(statement, inner);
    if (!counter) return std::nullopt;
    counters.push_back(*counter);
  }
  const isl::map values = split_off(statement.domain, counters).coalesce();
  if (values.is_empty()) return std::nullopt;
  const auto first = cell_of({.array = nullptr, .lvalue = statement.body->value, .cells = values.lexmin()});
  if (!first) return std::nullopt;
  const isl::map relative = isl::manage(isl_map_sum(values.copy(), first->pattern.neg().as_map().release()));
  const isl::set offsets = relative.range().project_out_all_params();
  Window window{counters, values.domain().coalesce(), first->pattern};
  if (!is_bounded(offsets) ||
      !isl::manage(isl_map_from_domain_and_range(window.points.copy(), offsets.copy())).is_subset(relative) ||
      isl::manage(isl_set_count_val(offsets.get())).gt(static_cast<long>(kMostVisits)))
    return std::nullopt;
  offsets.foreach_point([&](const isl::point& point) {
    Offsets& numbers = window.offsets.emplace_back();
    for (int k = 0; k < std::ssize(counters); ++k) numbers.push_back(point.multi_val().at(k).num_si());
  });
  return window;
}

class Unroller {
 public:
  Unroller(const Kernel& kernel, int depth) : names_(names_of(kernel.parameters)), depth_(depth) {}

  bool add(const Loop& loop, Offsets& positions, LoopPath& path) {
    path.push_back(&loop);
    positions.push_back(0);
    for (const Node& node : loop.body) {
      if (loop.depends_on_data() ||
          !(node.loop() ? add(*node.loop(), positions, path) : add(*node.statement(), positions, path)))
        return false;
      ++positions.back();
    }
    positions.pop_back();
    path.pop_back();
    return visits_.size() <= 4 * kMostVisits;
  }

  [[nodiscard]] std::vector<Visit> in_order() const {
    std::vector<Visit> all;
    for (const auto& entry : visits_) all.push_back(entry.second);
    return all;
  }

 private:
  bool add(const Statement& statement, const Offsets& positions, const LoopPath& path) {
    const auto window =
        statement.body->kind == StmtKind::Expression ? window_of(statement, depth_) : std::nullopt;
    if (!window) return false;
    std::vector<Variable> counters;
    for (int k = 0; k < std::ssize(statement.counters); ++k)
      if (!std::ranges::contains(window->counters, k)) counters.push_back(statement.counters[k]);
    std::vector<Expr> origins;
    for (int k = 0; k < std::ssize(path); ++k) {
      // Offsets order the statements of a loop only if they start from the same place.
      const isl::aff origin = window->origin.at(k);
      if (!window->points.is_subset(origins_.try_emplace(path[k], origin).first->second.eq_set(origin)))
        return false;
      origins.push_back(value_expr(origin, names_, counters));
    }
    for (const Offsets& offsets : window->offsets) {
      Offsets time;
      for (std::size_t k = 0; k < path.size(); ++k)
        time.insert(time.end(), {path[k]->is_descending ? -offsets[k] : offsets[k], positions[k]});
      Statement& one = visits_.emplace(time, Visit{&statement, at(statement, *window, origins, offsets)})
                           .first->second.statement;
      one.counters = counters;
    }
    return true;
  }

  [[nodiscard]] Statement at(Statement statement, const Window& window, const std::vector<Expr>& origins,
                             const Offsets& offsets) const {
    const isl::multi_aff point = window.points.space().identity_multi_aff_on_domain();
    isl::aff_list values(isl_context(), 0);
    for (int k = 0, outer = 0; k < rank_of(statement.domain); ++k) {
      const auto inner = std::ranges::find(window.counters, k) - window.counters.begin();
      if (inner == std::ssize(offsets)) {
        values = values.add(point.at(outer++));
        continue;
      }
      values = values.add(window.origin.at(static_cast<int>(inner)).add_constant(offsets[inner]));
      const Expr value = index_add(origins[inner], offsets[inner]);
      statement.body = substitute_index(statement.body, statement.counters[k], value);
      for (Access& access : statement.accesses)
        if (access.lvalue) access.lvalue = substitute_index(access.lvalue, statement.counters[k], value);
    }
    const isl::multi_aff instance(window.points.space().add_unnamed_tuple(values.size()), values);
    for (Access& access : statement.accesses) {
      access.cells = access.cells.preimage_domain(instance);
      if (access.offsets) access.offsets = access.offsets->preimage_domain(instance);
    }
    statement.transform.resize(depth_);
    for (isl::pw_aff& value : statement.transform) value = value.pullback(instance);
    statement.domain = window.points;
    return statement;
  }

  IslNames names_;
  int depth_;
  std::map<const Loop*, isl::aff> origins_;
  std::map<Offsets, Visit> visits_;  ///< By their time: each loop's offset, then the position in its body.
};

}  // namespace

int grid_depth(const Placement& place) {
  int depth = static_cast<int>(place.loops.size());
  for (; depth > 1; --depth) {
    const Loop& loop = *place.loops[depth - 1];
    bool is_window = false;
    for_each_statement(loop.body, [&](const Statement& statement) {
      is_window = is_window || accumulates_briefly(statement, depth - 1);
    });
    if (!is_window) break;
  }
  return depth;
}

std::optional<std::vector<Visit>> unrolled(const Kernel& kernel, const Node& node, int depth) {
  if (node.statement()) return std::vector<Visit>{{node.statement(), *node.statement()}};
  Unroller unroller(kernel, depth);
  Offsets positions;
  LoopPath path;
  return unroller.add(*node.loop(), positions, path) ? std::optional(unroller.in_order()) : std::nullopt;
}

}  // namespace floe
