#include "codegen/contraction.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/lower/simd.h"
#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/liveness.h"
#include "polyhedral/storage.h"

namespace floe {
namespace {

/// Padding a row of this many bytes to whole cache lines adds less than a quarter.
constexpr std::int64_t kShortestPaddedRow = 256;

/// Where one subscript's values lie in each iteration: from `origin`, a function of the iteration, on.
struct Window {
  isl::pw_aff origin;
  Expr extent;
  int dimension = 0;
  bool is_rolling = false;  ///< They are more than `extent`, and wrap around.
  /// If not 0, only the first `run` values of each `period` occur, and those are stored side by side.
  std::int64_t period = 0;
  std::int64_t run = 0;
};

/// A GPU's threads take turns along a row, so each has runs of cells with gaps between them.
void close_gaps(Window& window, const isl::map& values) {
  constexpr std::int64_t kLongest = 1 << 14;
  const std::int64_t extent = index_constant(window.extent).value_or(0);
  if (extent <= 2 || extent > kLongest) return;
  const int depth = domain_rank(values);
  const isl::pw_aff offset = coordinate(depth + 1, depth).sub(extended(window.origin, 1));
  std::vector<std::int64_t> offsets;
  as_tuples(values)
      .apply(offset.as_map())
      .project_out_all_params()
      .foreach_point([&](const isl::point& point) { offsets.push_back(point.multi_val().at(0).num_si()); });
  for (const std::int64_t period : offsets) {
    std::int64_t run = 0;
    for (const std::int64_t each : offsets) run = std::max(run, period > 1 ? each % period + 1 : extent);
    const std::int64_t length = period > 1 ? ((extent - 1) / period + 1) * run : extent;
    if (length < window.extent->value)
      window = {window.origin, integer(length), window.dimension, false, period, run};
  }
}

/// Siblings that use cells in common.
struct Sharers {
  std::vector<Node*> nodes;
  isl::map cells;
};

void for_each_use(Node& node, const Array& array, const std::function<void(Statement&, Access&)>& action) {
  const auto in_statement = [&](Statement& statement) {
    for (Access& access : statement.accesses)
      if (access.array == array) action(statement, access);
  };
  node.loop() ? for_each_statement(node.loop()->body, in_statement) : in_statement(*node.statement());
}

class Contractor {
 public:
  Contractor(const Kernel& kernel, StoragePlan& plan, Array array, std::vector<StoredArray>* stored = nullptr)
      : kernel_(kernel), plan_(plan), array_(std::move(array)), stored_(stored) {}

  void place(Nodes& nodes, int scope, int depth) {
    for (const Sharers& sharers : sharers_among(nodes, depth)) {
      if (fits_inside(sharers, depth)) {
        Loop& loop = *sharers.nodes.front()->loop();
        place(loop.body, loop.id, depth + 1);
      } else {
        allocate(sharers, scope, depth);
      }
    }
  }

  /// Whether the storage is no larger than one for each iteration of `depth` loops, and in part smaller.
  [[nodiscard]] bool has_gained_on(int depth) const {
    return outermost_ >= depth && (innermost_ > depth || has_rolled_);
  }

 private:
  [[nodiscard]] isl::map copy_of(const isl::map& cells) const {
    return without_outputs(cells, array_->expanded_rank, array_->rank() - array_->expanded_rank);
  }

  [[nodiscard]] isl::map subscript_at(int dimension) const {
    return tuple_map(array_->expanded_rank, {coordinate(array_->expanded_rank, dimension)});
  }

  /// { the values of `depth` loops -> the copies that the statement uses }.
  isl::map copies_used_by(const Statement& statement, int depth) const {
    const auto [entry, is_new] = copies_.try_emplace(&statement);
    std::vector<isl::map>& by_depth = entry->second;
    if (is_new) {
      const int deepest = static_cast<int>(statement.transform.size());
      const isl::map copies = copy_of(box_of(statement, array_)).intersect_params(kernel_.context);
      // A sparse nest has its tiles among its counters. Their strides would be lost with them.
      const auto simplified = [&](const isl::map& map) {
        return floe::simplified(statement.bounds.empty() ? map
                                                         : isl::manage(isl_map_compute_divs(map.copy())));
      };
      by_depth.push_back(
          simplified(loop_values(statement, deepest).reverse().apply_range(copies).detect_equalities()));
      for (int last = deepest - 1; last >= 0; --last)
        by_depth.push_back(
            simplified(isl::manage(isl_map_project_out(by_depth.back().copy(), isl_dim_in, last, 1))));
      std::ranges::reverse(by_depth);
    }
    return by_depth[depth];
  }

  [[nodiscard]] std::optional<isl::map> cells_in(Node& node, int depth) const {
    std::optional<isl::map> cells;
    const Statement* last = nullptr;
    for_each_use(node, array_, [&](const Statement& statement, const Access&) {
      if (std::exchange(last, &statement) == &statement) return;
      const isl::map own = copies_used_by(statement, depth);
      cells = cells ? cells->unite(own) : own;
    });
    return cells;
  }

  /// Whether the storage can be declared in the one loop that uses it.
  [[nodiscard]] bool fits_inside(const Sharers& sharers, int depth) const {
    Node& first = *sharers.nodes.front();
    return sharers.nodes.size() == 1 && first.loop() && is_private_to_iterations(first, depth);
  }

  [[nodiscard]] std::vector<Sharers> sharers_among(Nodes& nodes, int depth) const {
    std::vector<Sharers> groups;
    for (Node& node : nodes) {
      const auto cells = cells_in(node, depth);
      if (!cells) continue;
      Sharers joined{{&node}, *cells};
      std::erase_if(groups, [&](const Sharers& group) {
        if (group.cells.is_disjoint(*cells)) return false;
        joined.nodes.append_range(group.nodes);
        joined.cells = joined.cells.unite(group.cells);
        return true;
      });
      std::ranges::sort(joined.nodes);
      groups.push_back(std::move(joined));
    }
    return groups;
  }

  /// Whether the outer iteration and the cell together determine the loop's own iteration.
  [[nodiscard]] bool is_private_to_iterations(Node& node, int depth) const {
    Loop& loop = *node.loop();
    if (loop.is_pinned && cells_in(loop.body.front(), depth)) return false;
    const isl::map cells = cells_in(node, depth + 1).value_or(all_pairs(depth + 1, array_->expanded_rank));
    const isl::map outer = tuple_map(depth + 1, coordinates(depth + 1, 0, depth));
    const isl::map outline = outline_of(cells);
    const auto tells_apart = [&](const isl::map& some) { return side_by_side(outer, some).is_injective(); };
    return tells_apart(outline) || (outline.get() != cells.get() && tells_apart(cells));
  }

  /// Without a constant size, the window is the same for all iterations and holds the values of them all.
  [[nodiscard]] Window window(const isl::map& values) const {
    if (const auto fixed = fixed_window(values)) return {fixed->origin, integer(fixed->extent)};
    if (!is_bounded(values.range())) {
      Refusal refusal(array_->name +
                      " would need a copy for each iteration of a loop whose length data decide");
      refusal.help = "keep the statements that use it in one loop, or tile that loop first";
      throw Refusal(refusal);
    }
    const isl::map all = as_relation(values.range(), 0);
    const isl::pw_aff least = least_output(all, 0);
    const Expr extent =
        value_expr(greatest_output(all, 0).sub(least).add_constant(1), names_of(kernel_.parameters));
    return {extended(least, domain_rank(values)), index_max(extent, integer(1))};
  }

  /// Whether a modulus on the subscript would be computed in the lanes of a vector, or for each element
  /// stored.
  [[nodiscard]] bool moves_in_inner_loop(const Sharers& sharers, int depth, int dimension) const {
    std::set<const Statement*> users;
    for (Node* node : sharers.nodes)
      for_each_use(*node, array_,
                   [&](const Statement& statement, const Access&) { users.insert(&statement); });
    return std::ranges::any_of(placements(kernel_.body), [&](const Placement& place) {
      if (!users.contains(place.statement)) return false;
      const std::vector<Access>& accesses = place.statement->accesses;
      auto chosen = std::ranges::find_if(
          accesses, [&](const Access& access) { return access.array == array_ && access.writes; });
      if (chosen == accesses.end()) chosen = std::ranges::find(accesses, array_, &Access::array);
      for (int level = depth; level < std::ssize(place.loops); ++level) {
        const Loop& loop = *place.loops[level];
        if ((loop.marks.lanes > 1 || (chosen->writes && !has_inner_loops(loop))) &&
            moves_along(*place.statement, copy_of(chosen->cells).apply_range(subscript_at(dimension)), level))
          return true;
      }
      return false;
    });
  }

  /// A modulus is worth its cost where it at least halves the window.
  void roll(Window& window, const Sharers& sharers, int depth) {
    const std::int64_t limit = index_constant(window.extent).value_or(INT32_MAX) / 2;
    if (limit < 2 || moves_in_inner_loop(sharers, depth, window.dimension)) return;
    const auto modulus = rolling_modulus(kernel_, {sharers.nodes.begin(), sharers.nodes.end()}, depth, array_,
                                         window.dimension, limit);
    if (!modulus) return;
    window.extent = integer(*modulus);
    window.is_rolling = has_rolled_ = true;
  }

  /// Gives long rows whole cache lines, with each cell where it lies in a line of a grid whose rows have too.
  void pad(std::vector<Window>& windows, const isl::set& iterations) const {
    Window& row = windows.back();
    const std::int64_t bytes = array_->root->type->bytes;
    const bool is_long =
        bytes > 0 && lower::kLineBytes % bytes == 0 &&
        index_constant(row.extent).value_or(kShortestPaddedRow) * bytes >= kShortestPaddedRow;
    if (row.is_rolling) return;
    if (array_->padding > 0 || kernel_.is_on_device || windows.size() < 2 || !is_long) {
      row.extent = index_add(row.extent, array_->padding);
      return;
    }
    const std::int64_t line = lower::kLineBytes / bytes;
    const std::int64_t lead = as_constant(row.origin.mod(line).intersect_domain(iterations)).value_or(0);
    row.origin = row.origin.add_constant(-lead);
    row.extent = index_multiply(integer(line),
                                index_binary("/", index_add(row.extent, lead + line - 1), integer(line)));
  }

  void allocate(const Sharers& sharers, int scope, int depth) {
    outermost_ = std::min(outermost_, depth);
    innermost_ = std::max(innermost_, depth);
    const isl::map cells = sharers.cells.coalesce();
    std::vector<Window> windows;
    for (const int dimension : essential_outputs(outline_of(cells))) {
      const isl::map values = cells.apply_range(subscript_at(dimension));
      Window& added = windows.emplace_back(window(values));
      added.dimension = dimension;
      if (kernel_.is_on_device && !stored_) close_gaps(added, values);
      if (added.period == 0) roll(added, sharers, depth);
      if (index_constant(added.extent) == 1) windows.pop_back();
    }
    Type type = with_const(array_->root->type, false);
    if (!windows.empty()) pad(windows, cells.domain());
    for (std::size_t k = windows.size(); k-- > 0;) type = array_of(type, windows[k].extent);
    const Variable storage = make_variable(array_->root->name, type);
    plan_.declarations[scope].push_back(storage);
    if (stored_) stored_->push_back({stored_array(storage, static_cast<int>(windows.size())), scope});
    for (Node* node : sharers.nodes)
      for_each_use(*node, array_, [&](Statement& statement, Access& access) {
        point_at(storage, windows, statement, access);
      });
  }

  [[nodiscard]] Array stored_array(const Variable& storage, int rank) const {
    ArrayNode array = *array_;
    array.kind = ArrayKind::Variable;
    array.root = storage;
    array.subscripts.erase(array.subscripts.begin(), array.subscripts.begin() + array.expanded_rank);
    array.subscripts.insert(array.subscripts.begin(), rank, make_variable("slot", index_type()));
    array.expanded_rank = rank;
    return std::make_shared<const ArrayNode>(std::move(array));
  }

  void point_at(const Variable& storage, const std::vector<Window>& windows, Statement& statement,
                Access& access) const {
    const int rank = rank_of(statement.domain);
    Expr copy = reference(storage);
    isl::map slots = all_pairs(rank, 0);
    for (const Window& window : windows) {
      const std::vector<isl::pw_aff> iteration(statement.transform.begin(),
                                               statement.transform.begin() + rank_of(window.origin.domain()));
      const isl::pw_aff start = compose(window.origin, rank, iteration);
      const Expr chosen = access.lvalue ? chosen_copy(access.lvalue, array_, window.dimension) : nullptr;
      isl::map slot = all_pairs(rank, 1);
      Expr offset = chosen ? index_subtract(chosen, placeholder_for(statement, start)) : integer(0);
      if (access.lvalue && !chosen) {
        const isl::pw_aff value = offset_in(window, access, start);
        offset = placeholder_for(statement, value);
        if (stored_) slot = (window.is_rolling ? value.mod(window.extent->value) : value).as_map();
      }
      // The offset from the origin is never negative, so C's remainder is the modulus.
      copy = subscript(copy, window.is_rolling ? index_binary("%", offset, window.extent) : offset);
      if (stored_) slots = side_by_side(slots, slot);
    }
    access.lvalue = substitute(without_chosen_copy(access.lvalue, array_), {{array_->root, copy}});
    if (!stored_) return;
    access.cells = side_by_side(slots, without_outputs(access.cells, 0, array_->expanded_rank));
    access.array = stored_->back().array;
  }

  [[nodiscard]] isl::pw_aff offset_in(const Window& window, const Access& access,
                                      const isl::pw_aff& start) const {
    const isl::map subscript = copy_of(access.cells).apply_range(subscript_at(window.dimension));
    const isl::pw_aff offset = subscript.as_pw_multi_aff().at(0).sub(start);
    return window.period == 0
               ? offset
               : offset.sub(offset.scale_down(window.period).floor().scale(window.period - window.run));
  }

  static Expr placeholder_for(Statement& statement, const isl::pw_aff& value) {
    return reference(
        statement.subscripts.emplace_back(make_variable("subscript", index_type()), value).placeholder);
  }

  const Kernel& kernel_;
  StoragePlan& plan_;
  Array array_;
  std::vector<StoredArray>* stored_;  ///< Null unless the storage is to become arrays of the model.
  mutable std::map<const Statement*, std::vector<isl::map>> copies_;
  int outermost_ = INT_MAX;  ///< The depths at which storage has been declared.
  int innermost_ = 0;
  bool has_rolled_ = false;
};

/// Barriers are dropped, and updates made safe, on the understanding that the array's cells stay apart.
bool needs_own_cells(const Kernel& kernel, const Array& array) {
  return std::ranges::any_of(placements(kernel.body), [&](const Placement& place) {
    const auto parallel =
        std::ranges::find_if(place.loops, [](const Loop* loop) { return loop->marks.parallel; });
    const auto is_unrolled = [](const Loop* loop) { return loop->marks.unroll > 1; };
    return std::ranges::contains(place.statement->accesses, array, &Access::array) &&
           (std::ranges::any_of(place.loops, [](const Loop* loop) { return loop->role.has_value(); }) ||
            (parallel != place.loops.end() && std::any_of(place.loops.begin(), parallel, is_unrolled)));
  });
}

}  // namespace

Kernel with_local_arrays_taken_over(Kernel kernel) {
  for (const Array& array : std::vector(kernel.arrays)) {
    if (!is_local_array(array) || needs_own_cells(kernel, array)) continue;
    Kernel expanded = kernel;
    const auto local = expand_local_array(expanded, array, INT_MAX);
    if (!local) continue;
    Kernel trial = expanded;
    StoragePlan unused;
    Contractor contractor(trial, unused, local->array);
    contractor.place(trial.body, 0, 0);
    if (contractor.has_gained_on(depth_inside(trial, local->loop))) kernel = std::move(expanded);
  }
  return kernel;
}

std::vector<StoredArray> lay_out(Kernel& kernel, const Array& array) {
  StoragePlan unused;
  std::vector<StoredArray> stored;
  Contractor(kernel, unused, array, &stored).place(kernel.body, 0, 0);
  return stored;
}

StoragePlan contract_temporaries(Kernel& kernel) {
  StoragePlan plan;
  for (const Array& array : kernel.arrays)
    if (array->kind == ArrayKind::Temporary) Contractor(kernel, plan, array).place(kernel.body, 0, 0);
  return plan;
}

}  // namespace floe
