#include "codegen/openmp/waits.h"

#include <algorithm>
#include <numeric>

#include "polyhedral/isl.h"
#include "polyhedral/links.h"

namespace floe {
namespace {

/// With more than this, only the nearest are told apart.
constexpr long kMostNeighbours = 12;

std::int64_t place_in_body(const LoopPath& path, int depth) {
  const Nodes& body = path[depth - 1]->body;
  return std::ranges::find(body, path[depth], [](const Node& node) { return node.loop(); }) - body.begin();
}

isl::set lexically_positive(int rank) {
  const isl::pw_aff zero = constant_function(rank, 0);
  isl::set positive = isl::set::empty(tuple_space(rank));
  for (int level = rank - 1; level >= 0; --level) {
    const isl::pw_aff value = coordinate(rank, level);
    positive = value.gt_set(zero).unite(value.eq_set(zero).intersect(positive));
  }
  return positive;
}

/// Most links of a stencil are a few translations, and differ only in their bounds. Without those, isl has
/// much less to project out, and the distances are mostly the same.
class LinkDistances {
 public:
  explicit LinkDistances(isl::set context) : context_(std::move(context)) {}

  /// A superset of the distances, less some that an earlier call has given.
  isl::set fresh(const isl::map& pairs, const isl::map& source, const isl::map& sink) {
    if (domain_rank(pairs) != range_rank(pairs)) return distances(pairs, source, sink);
    const isl::set shifts =
        isl::manage(isl_set_remove_divs(pairs.deltas().project_out_all_params().release())).coalesce();
    if (!is_bounded(shifts)) return distances(pairs, source, sink);
    auto known = std::ranges::find_if(known_, [&](const Known& other) {
      return is_plainly_equal(other.source, source) && is_plainly_equal(other.sink, sink) &&
             shifts.is_subset(other.shifts);
    });
    if (known != known_.end() && known->is_bounded) return isl::set::empty(tuple_space(range_rank(source)));
    if (known != known_.end()) return distances(pairs, source, sink);
    const isl::set relaxed = distances(shifts.translation().intersect_params(context_), source, sink);
    known_.push_back({source, sink, shifts, is_bounded(relaxed)});
    return known_.back().is_bounded ? relaxed : distances(pairs, source, sink);
  }

 private:
  struct Known {
    isl::map source;
    isl::map sink;
    isl::set shifts;
    bool is_bounded = false;
  };

  static bool is_plainly_equal(const isl::map& a, const isl::map& b) {
    return isl_map_plain_is_equal(a.get(), b.get()) == isl_bool_true;
  }

  isl::set context_;
  std::vector<Known> known_;
};

/// The distances between steps that depend on each other. Updates that may be reordered can come in either
/// order.
isl::set step_distances(const Kernel& kernel, const Team& team, const std::vector<Level>& levels) {
  const int rank = static_cast<int>(levels.size());
  const auto at = [&](const Placement& place) {
    return tuple_map(rank_of(place.statement->domain),
                     step_coordinates(levels, place.loops, place.statement->transform));
  };
  std::vector<isl::pw_aff> opposite;
  for (const isl::pw_aff& value : coordinates(rank, 0, rank)) opposite.push_back(value.neg());
  LinkDistances ordered(kernel.context);
  isl::set all = isl::set::empty(tuple_space(rank));
  for (const Link& link : links_within(kernel, team.root().id)) {
    if (link.is_reorderable) {
      const isl::set own = distances(link.pairs, at(link.source), at(link.sink));
      all = all.unite(own).unite(own.apply(tuple_map(rank, opposite)));
    } else {
      all = all.unite(ordered.fresh(link.pairs, at(link.source), at(link.sink)));
    }
  }
  return all.intersect(lexically_positive(rank));
}

/// The lexical minimum, up to the first coordinate that has no least value.
std::vector<std::int64_t> shortest(isl::set distances) {
  std::vector<std::int64_t> least;
  for (int level = 0; level < rank_of(distances); ++level) {
    const isl::val value = without_empty_parts(distances).dim_min_val(level);
    if (!value.is_int()) break;
    least.push_back(value.num_si());
    distances = isl::manage(isl_set_fix_val(distances.release(), isl_dim_set, level, value.copy()));
  }
  return least;
}

isl::set within_one(int rank) {
  isl::set near = all_tuples(rank);
  for (const isl::pw_aff& value : coordinates(rank, 0, rank))
    near = near.intersect(value.ge_set(constant_function(rank, -1)))
               .intersect(value.le_set(constant_function(rank, 1)));
  return near;
}

bool are_few(const isl::set& points) {
  if (!is_bounded(points)) return false;
  for (int level = 0; level < rank_of(points); ++level)
    if (points.dim_max_val(level).sub(points.dim_min_val(level)).gt(kMostNeighbours)) return false;
  return isl::manage(isl_set_count_val(points.get())).le(kMostNeighbours);
}

/// If a step needs one that lies some steps further on in another tile, steps work on that many steps' data.
/// A thread that follows its neighbour more closely shares cache lines with it, and both run at half speed.
void keep_clear_of_neighbours(std::vector<Wait>& waits, std::size_t rank) {
  std::int64_t reach = 0;
  for (const Wait& wait : waits)
    if (wait.distance.size() == rank && !wait.turns.empty()) reach = std::min(reach, wait.distance.back());
  for (Wait& wait : waits)
    if (wait.distance.size() == rank && !wait.turns.empty())
      wait.distance.back() = reach < 0 ? reach : wait.distance.back();
}

}  // namespace

std::vector<Level> levels_of(const Team& team, const std::vector<isl::set>& steps) {
  std::vector<Level> levels;
  for (int depth = team.depth; depth <= team.step_depth(); ++depth) {
    const auto has_siblings = [&](const LoopPath& path) {
      return depth > team.depth && place_in_body(path, depth) > 0;
    };
    if (std::ranges::any_of(team.steps, has_siblings)) levels.push_back({depth});
    std::map<const Loop*, isl::set> values;
    for (std::size_t k = 0; k < steps.size(); ++k) {
      const isl::set own = first_coordinates(steps[k], depth + 1);
      const auto [entry, is_new] = values.try_emplace(team.steps[k][depth], own);
      if (!is_new) entry->second = entry->second.unite(own);
    }
    // A piece that makes one trip says nothing about the stride.
    std::int64_t stride = 0;
    for (const auto& [loop, own] : values)
      if (!as_relation(own, depth).is_single_valued()) stride = std::gcd(stride, last_stride(own));
    levels.push_back({depth, std::max<std::int64_t>(stride, 1), team.steps.front()[depth]->marks.is_dealt});
  }
  return levels;
}

std::vector<isl::pw_aff> step_coordinates(const std::vector<Level>& levels, const LoopPath& path,
                                          const std::vector<isl::pw_aff>& values) {
  std::vector<isl::pw_aff> all;
  for (const Level& level : levels) {
    const isl::pw_aff& value = values[level.depth];
    if (level.stride == 0)
      all.push_back(constant_function(rank_of(value.domain()), place_in_body(path, level.depth)));
    else
      all.push_back(
          (path[level.depth]->is_descending ? value.neg() : value).scale_down(level.stride).floor());
  }
  return all;
}

std::vector<Wait> waits_of(const Kernel& kernel, const Team& team, const std::vector<Level>& levels) {
  const int rank = static_cast<int>(levels.size());
  std::vector<isl::pw_aff> dealt;
  isl::pw_aff turn = constant_function(rank, 0);
  for (int level = 0; level < rank; ++level)
    if (levels[level].is_dealt) turn = turn.add(dealt.emplace_back(coordinate(rank, level)));
  const isl::set between_threads =
      step_distances(kernel, team, levels).intersect(turn.ne_set(constant_function(rank, 0)));
  const isl::map to_turns = tuple_map(rank, dealt).intersect_domain(between_threads);
  const isl::set turns = to_turns.range();
  const isl::set near = are_few(turns) ? turns : turns.intersect(within_one(rank_of(turns)));

  std::vector<Wait> waits;
  near.foreach_point([&](const isl::point& point) {
    waits.push_back({shortest(to_turns.intersect_range(point).domain()), shortest(point)});
  });
  if (const isl::set far = turns.subtract(near); !far.is_empty())
    waits.push_back({shortest(to_turns.intersect_range(far).domain()), {}});
  if (team.step_depth() > team.tile_depth) keep_clear_of_neighbours(waits, levels.size());
  // The nearest is the likeliest to keep a thread waiting, and the others have moved on by then.
  std::ranges::sort(waits, {}, [](const Wait& wait) { return std::tie(wait.distance, wait.turns); });
  return waits;
}

}  // namespace floe
