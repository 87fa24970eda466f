#include "transforms/stencil/sweeps.h"

#include <fmt/format.h>

#include <algorithm>

#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/relaxation.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

/// Colours and the stages of a Runge-Kutta step are fewer.
constexpr std::int64_t kMostPhases = 16;

/// One subscript of an access, with the depths of the loops along which it moves.
struct Subscript {
  const Access* access = nullptr;
  int dimension = 0;
  std::vector<int> depths = {};

  [[nodiscard]] std::pair<int, int> key() const { return {access->array->id, dimension}; }
  [[nodiscard]] isl::map values() const {
    const int rank = access->array->rank();
    return access->cells.apply_range(tuple_map(rank, {coordinate(rank, dimension)}));
  }
};

/// One access for each array, writes first.
std::vector<const Access*> telling_accesses(const Statement& statement) {
  std::vector<const Access*> chosen;
  for (const bool writes : {true, false})
    for (const Access& access : statement.accesses)
      if (access.writes == writes && access.is_affine && access.array->has_storage() &&
          !std::ranges::contains(chosen, access.array, &Access::array))
        chosen.push_back(&access);
  return chosen;
}

std::vector<Subscript> subscripts_of(const Placement& place, int time_depth) {
  std::vector<Subscript> all;
  for (const Access* access : telling_accesses(*place.statement)) {
    for (int dimension = 0; dimension < access->array->rank(); ++dimension) {
      Subscript subscript{access, dimension};
      const isl::map values = subscript.values();
      for (int depth = time_depth + 1; depth < std::ssize(place.loops); ++depth)
        if (!place.loops[depth]->depends_on_data() && moves_along(*place.statement, values, depth))
          subscript.depths.push_back(depth);
      all.push_back(std::move(subscript));
    }
  }
  return all;
}

/// The depths of the loops along which some subscript of a grid moves, outermost first. A temporary is a grid
/// if it outlasts the time loop.
std::vector<int> space_depths(const std::vector<Subscript>& subscripts, const std::set<Array>& lasting) {
  std::set<int> depths;
  for (const Subscript& subscript : subscripts)
    if (const Array& array = subscript.access->array;
        (array->expanded_rank == 0 || lasting.contains(array)) && !subscript.depths.empty())
      depths.insert(subscript.depths.front());
  return {depths.begin(), depths.end()};
}

/// The loop's iterations, numbered from 0 unless the grid is tiny, as a function of it and the loops around
/// it.
isl::pw_aff iteration_number(const Loop& loop, int depth) {
  const isl::pw_aff first = general_piece(first_value(loop, depth));
  const isl::pw_aff distance = coordinate(depth + 1, depth).sub(extended(first, 1));
  return (loop.is_descending ? distance.neg() : distance).scale_down(loop_stride(loop, depth)).floor();
}

class AxisFinder {
 public:
  AxisFinder(const Kernel& kernel, int time_loop, int rank)
      : time_(*path_to(kernel, time_loop).back()), time_depth_(depth_of(kernel, time_loop)), rank_(rank) {
    for (const Placement& place : placements(kernel.body)) {
      if (!std::ranges::contains(place.loops, &time_)) {
        for (const Access& access : place.statement->accesses) lasting_.insert(access.array);
        continue;
      }
      places_.push_back(place);
      subscripts_.push_back(subscripts_of(place, time_depth_));
    }
  }

  Sweeps find() {
    choose_axes();
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (std::size_t k = 0; k < places_.size(); ++k)
        for (const Subscript& subscript : subscripts_[k]) has_grown |= match(places_[k], subscript);
    }
    const isl::pw_aff step = iteration_number(time_, time_depth_);
    for (std::size_t k = 0; k < places_.size(); ++k) result_.sites.push_back(site(k, step));
    return std::move(result_);
  }

 private:
  void choose_axes() {
    const auto deepest = std::ranges::max_element(subscripts_, {}, [&](const std::vector<Subscript>& own) {
      return space_depths(own, lasting_).size();
    });
    const std::vector<int> depths = space_depths(*deepest, lasting_);
    if (std::ssize(depths) < rank_)
      throw Refusal(fmt::format("the sizes are for {} loops over space, and loop {} has {} inside it", rank_,
                                time_.name, depths.size()));
    for (int axis = 0; axis < rank_; ++axis) {
      const Loop& loop = *places_[deepest - subscripts_.begin()].loops[depths[axis]];
      family_axes_[loop.family] = axis;
      result_.axes.push_back(without_body(loop));
    }
  }

  [[nodiscard]] std::optional<int> depth_along(const Placement& place, int axis) const {
    for (int depth = std::ssize(place.loops) - 1; depth > time_depth_; --depth) {
      const auto known = family_axes_.find(place.loops[depth]->family);
      if (known != family_axes_.end() && known->second == axis) return depth;
    }
    return std::nullopt;
  }

  /// A subscript and the outermost loop that moves it have one axis. Returns whether that is news.
  bool match(const Placement& place, const Subscript& subscript) {
    if (subscript.depths.empty()) return false;
    const int family = place.loops[subscript.depths.front()]->family;
    if (const auto loop = family_axes_.find(family); loop != family_axes_.end())
      return subscript_axes_.emplace(subscript.key(), loop->second).second;
    const auto known = subscript_axes_.find(subscript.key());
    return known != subscript_axes_.end() && !depth_along(place, known->second) &&
           family_axes_.emplace(family, known->second).second;
  }

  [[nodiscard]] std::optional<isl::pw_aff> subscript_along(std::size_t index, int axis) const {
    for (const Subscript& subscript : subscripts_[index]) {
      const auto known = subscript_axes_.find(subscript.key());
      if (known == subscript_axes_.end() || known->second != axis) continue;
      return made_total(subscript.values().as_pw_multi_aff().at(0), places_[index].statement->domain);
    }
    return std::nullopt;
  }

  isl::pw_aff phase_of(const Placement& place) {
    const Statement& statement = *place.statement;
    const int depth = time_depth_ + 1;
    const isl::pw_aff none = constant_function(rank_of(statement.domain), 0);
    if (depth == std::ssize(place.loops)) return none;
    const Loop& loop = *place.loops[depth];
    const auto is_on_axis = [&](const Loop* inner) { return family_axes_.contains(inner->family); };
    if (loop.depends_on_data() || is_on_axis(&loop) || std::ranges::none_of(place.loops, is_on_axis))
      return none;
    const isl::pw_aff number = iteration_number(loop, depth);
    const isl::pw_aff taken = number.intersect_domain(iterations(loop.body, depth + 1));
    const isl::val count = taken.max_val().sub(taken.min_val()).add(1);
    if (!count.is_int() || count.gt(kMostPhases)) return none;
    result_.phases = std::max(result_.phases, count.num_si());
    return at_loop_values(number.add_constant(taken.min_val().neg()), statement, depth + 1);
  }

  Site site(std::size_t index, const isl::pw_aff& step) {
    const Placement& place = places_[index];
    Site site{place, at_loop_values(step, *place.statement, time_depth_ + 1), phase_of(place), {}, {}};
    for (int axis = 0; axis < rank_; ++axis) {
      const std::optional<int> depth = depth_along(place, axis);
      site.axis_loops.push_back(depth ? place.loops[*depth] : nullptr);
      site.position.push_back(depth ? place.statement->transform[*depth] : subscript_along(index, axis));
    }
    return site;
  }

  const Loop& time_;
  int time_depth_;
  int rank_;
  std::set<Array> lasting_;  ///< Used outside the time loop.
  std::vector<Placement> places_;
  std::vector<std::vector<Subscript>> subscripts_;  ///< Of each of the places.
  std::map<int, int> family_axes_;                  ///< The pieces of a loop share an axis.
  std::map<std::pair<int, int>, int> subscript_axes_;
  Sweeps result_;
};

}  // namespace

Sweeps sweeps_of(const Kernel& kernel, int time_loop, int rank) {
  require_counted(kernel, {time_loop});
  return AxisFinder(kernel, time_loop, rank).find();
}

}  // namespace floe
