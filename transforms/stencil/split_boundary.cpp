#include "transforms/stencil/split_boundary.h"

#include <algorithm>

#include "polyhedral/isl.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/affine/split.h"
#include "transforms/stencil/borders.h"

namespace floe {
namespace {

/// The values of the first `count` loops that tell the half space of instances from the rest, if they do.
/// Loops over tiles have no say: their point loops cut them more finely.
std::optional<isl::set> in_loop_values(const isl::set& half_space, const Statement& statement, int count) {
  const int rank = rank_of(statement.domain);
  isl::map values = all_pairs(rank, 0);
  for (int depth = 0; depth < count; ++depth) {
    const isl::pw_aff& value = statement.transform[depth];
    isl::map own = all_pairs(rank, 1);
    if (value.n_piece() == 1)
      value.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) {
        if (!piece.involves_locals()) own = piece.as_map();
      });
    values = side_by_side(values, own);
  }
  const isl::set inside = half_space.apply(values);
  if (!inside.is_disjoint(half_space.complement().apply(values))) return std::nullopt;
  return inside.gist(values.range());
}

bool is_decided_by(int counter, const Statement& statement, int count) {
  const int rank = rank_of(statement.domain);
  return in_loop_values(coordinate(rank, counter).ge_set(constant_function(rank, 0)), statement, count)
      .has_value();
}

/// Whether the set holds, with each point, those with a greater last coordinate.
bool is_open_above(const isl::set& values) {
  const int rank = rank_of(values);
  const isl::map same_outer =
      side_by_side(tuple_map(rank, coordinates(rank, 0, rank - 1)), all_pairs(rank, 1));
  return values
      .apply(isl::manage(isl_map_order_le(same_outer.copy(), isl_dim_in, rank - 1, isl_dim_out, rank - 1)))
      .is_subset(values);
}

/// Only as many loops can stay collapsed as are still perfectly nested.
void limit_collapse(Loop& outer) {
  int nested = 1;
  for (const Loop* loop = &outer; loop->body.size() == 1 && (loop = loop->body.front().loop());) ++nested;
  outer.marks.collapse = std::min(outer.marks.collapse, nested);
}

class Splitter {
 public:
  explicit Splitter(Kernel& kernel) : kernel_(kernel), choices_(kernel), borders_(kernel, choices_) {}

  void split(int id) {
    const int depth = depth_of(kernel_, id);
    const Loop loop = find_loop(kernel_, id);
    bounds_.clear();
    for_each_statement(loop.body, [&](const Statement& statement) {
      std::vector<int> counters = borders_.grid_counters(statement);
      std::erase_if(counters, [&](int counter) { return is_decided_by(counter, statement, depth); });
      std::ranges::copy(borders_.interior_bounds(statement, counters),
                        std::back_inserter(bounds_[statement.id]));
    });
    Nodes pieces = cut(loop, depth, 0);
    for_each_statement(pieces, [&](Statement& statement) { choices_.settle(statement); });
    replace_loop(kernel_, id, std::move(pieces));
  }

  [[nodiscard]] std::vector<Selection> interior_loops() const { return interior_; }

 private:
  /// The interior's values of a loop and those around it lie in both.
  struct Limits {
    isl::set from;
    isl::set to;
  };

  [[nodiscard]] Limits limits(const Loop& loop, int depth) const {
    Limits limits{all_tuples(depth + 1), all_tuples(depth + 1)};
    // Threads that wait for each other count these loops' iterations, so the next loop in takes the cut.
    if (loop.depends_on_data() || loop.marks.is_dealt || loop.marks.is_step) return limits;
    for_each_statement(loop.body, [&](const Statement& statement) {
      for (const isl::set& bound : bounds_.at(statement.id)) {
        const auto values = in_loop_values(bound, statement, depth + 1);
        if (!values) continue;
        if (is_open_above(*values))
          limits.from = limits.from.intersect(*values);
        else if (is_open_above(values->complement()))
          limits.to = limits.to.intersect(*values);
      }
    });
    if (loop.is_descending) std::swap(limits.from, limits.to);
    return {limits.from.coalesce(), limits.to.coalesce()};
  }

  [[nodiscard]] bool runs_over_grid(const Loop& loop, int depth) const {
    return std::ranges::any_of(placements(loop.body), [&](const Placement& place) {
      return std::ranges::any_of(borders_.grid_counters(*place.statement), [&](int counter) {
        return is_decided_by(counter, *place.statement, depth + 1) &&
               !is_decided_by(counter, *place.statement, depth);
      });
    });
  }

  /// `axis` loops over the grid lie around this one.
  Nodes cut(const Loop& loop, int depth, std::size_t axis) {
    const auto [from, to] = limits(loop, depth);
    Nodes pieces = piece_within(kernel_, loop, from.complement());
    const Nodes after = piece_within(kernel_, loop, from.subtract(to));
    Nodes interior =
        pieces.empty() && after.empty() ? Nodes{loop} : piece_within(kernel_, loop, from.intersect(to));
    for (Node& node : interior) {
      cut_inside(*node.loop(), depth, axis);
      pieces.push_back(std::move(node));
    }
    pieces.append_range(after);
    return pieces;
  }

  void cut_inside(Loop& loop, int depth, std::size_t axis) {
    if (runs_over_grid(loop, depth)) {
      if (axis == interior_.size()) interior_.emplace_back();
      interior_[axis++].push_back(loop.id);
    }
    Nodes body;
    for (const Node& node : loop.body)
      std::ranges::move(node.loop() ? cut(*node.loop(), depth + 1, axis) : Nodes{node},
                        std::back_inserter(body));
    loop.body = std::move(body);
  }

  Kernel& kernel_;
  Choices choices_;
  Borders borders_;
  std::map<int, std::vector<isl::set>> bounds_;  ///< By statement.
  std::vector<Selection> interior_;
};

}  // namespace

Transformed split_boundary(Kernel kernel, const Selection& loop) {
  Selection outermost;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    const auto chosen =
        std::ranges::find_if(path, [&](const Loop* one) { return loop.empty() || includes(loop, one->id); });
    if (chosen == path.end() - 1) outermost.push_back(path.back()->id);
  });
  Splitter splitter(kernel);
  for (const int id : outermost) splitter.split(id);
  edit_loops(kernel.body, limit_collapse);
  refresh_strides(kernel);
  return {std::move(kernel), splitter.interior_loops()};
}

}  // namespace floe
