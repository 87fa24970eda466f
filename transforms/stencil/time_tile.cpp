#include "transforms/stencil/time_tile.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "transforms/affine/editing.h"
#include "transforms/affine/tile.h"
#include "transforms/parallel/pipeline.h"
#include "transforms/stencil/axes.h"
#include "transforms/stencil/slopes.h"
#include "transforms/storage/recompute.h"
#include "transforms/storage/window.h"

namespace floe {
namespace {

/// A loop to be put around the time loop, with its value at each site.
struct Control {
  Loop loop;
  std::vector<isl::pw_aff> values = {};
};

/// The level of a wall at each site, with time counted from the start of the tile. That keeps the number of
/// tiles in space from growing with the number of steps.
std::vector<isl::pw_aff> levels(const Sweeps& sweeps, const Wall& wall, std::int64_t height) {
  std::vector<isl::pw_aff> all;
  for (const Site& site : sweeps.sites) {
    std::vector<isl::pw_aff> position;
    for (const auto& coordinate : site.position) position.push_back(coordinate.value());
    const isl::pw_aff step = site.step.sub(rounded_down(site.step, height));
    all.push_back(wall.level(all.size(), position, step.scale(sweeps.phases).add(site.phase)));
  }
  return all;
}

std::string level_text(const Sweeps& sweeps, const Wall& wall, const std::string& time) {
  const std::string& axis = sweeps.axes[wall.axis].name;
  if (wall.slope == 0) return fmt::format("Tiles along {}.", axis);
  return fmt::format("Tiles along {}, which move back by {} at each step of {}.", axis,
                     wall.slope * sweeps.phases, time);
}

/// A value from 0 to `most` that is computed on entry, so that isl need not know how.
isl::pw_aff add_parameter(Kernel& kernel, const std::string& stem, const Expr& value, std::int64_t most) {
  if (const auto known = index_constant(value)) return constant_function(0, *known);
  std::set<std::string> taken;
  for (const Parameter& parameter : kernel.parameters) taken.insert(parameter.variable->name);
  const std::string name = numbered_name(stem, taken);
  kernel.parameters.push_back(
      {make_variable(name, with_const(int_type(), true)), convert(int_type(), value), all_parameters()});
  const isl::pw_aff parameter = parameter_function(0, name);
  kernel.context = kernel.context.intersect(parameter.ge_set(constant_function(0, 0))
                                                .intersect(parameter.le_set(constant_function(0, most)))
                                                .params());
  return parameter;
}

class TimeTiler {
 public:
  TimeTiler(Kernel& kernel, int time_loop, std::int64_t height, std::vector<std::int64_t> sizes,
            const Axes& axes, const SideValues& side)
      : kernel_(kernel),
        time_loop_(time_loop),
        height_(height),
        sizes_(std::move(sizes)),
        sweeps_(axes.sweeps),
        side_(side),
        finder_(kernel, time_loop, axes, side) {
    std::vector<Selection> loops{{time_loop}};
    for (const Loop& axis : sweeps_.axes) loops.push_back({axis.id});
    for (const std::string& name : control_names(kernel, loops))
      controls_.push_back({new_loop(kernel, name)});
    for (Control& control : controls_) control.loop.location = time().location;
    for (const Site& site : sweeps_.sites) controls_[0].values.push_back(rounded_down(site.step, height));
    controls_[0].loop.meaning = fmt::format("{} steps of {} at a time.", height, time().name);
  }

  /// Time, then the strips, then the stream: a row is used at all steps of the tile while it is in the cache.
  std::vector<Selection> wavefront(bool has_threads) {
    for (int axis = 0; axis < std::ssize(sizes_); ++axis) skew_along(axis, has_threads && axis > 0);
    for (Control& control : controls_) control.loop.marks.is_dealt = has_threads;
    controls_[1].loop.marks = {.is_step = has_threads};
    std::vector<std::size_t> order(controls_.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return enclose(order);
  }

  /// With a and b the tile numbers under a rising and a falling wall, no dependence lowers either, so the
  /// tiles with the same a + b are independent.
  std::vector<Selection> diamonds(bool has_threads) {
    for (int axis = 1; axis < std::ssize(sizes_); ++axis) skew_along(axis, false);
    const std::int64_t width = sizes_[0];
    const std::vector<isl::pw_aff> rising = levels(sweeps_, wall(0, 1), height_);
    const std::vector<isl::pw_aff> falling = levels(sweeps_, wall(0, -1), height_);
    Control rows{new_loop(kernel_, numbered_name("diamonds", names_in_nest(kernel_, {{time_loop_}})))};
    rows.loop.meaning = "Rows of diamonds. Those of one row are independent.";
    for (std::size_t site = 0; site < rising.size(); ++site) {
      controls_[1].values.push_back(rounded_down(rising[site], width));
      rows.values.push_back(
          rising[site].scale_down(width).floor().add(falling[site].scale_down(width).ceil()));
    }
    controls_[1].loop.marks.parallel = has_threads;
    controls_.push_back(std::move(rows));
    std::vector<std::size_t> order(controls_.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
    return enclose(order);
  }

 private:
  [[nodiscard]] const Loop& time() const { return *path_to(kernel_, time_loop_).back(); }

  [[nodiscard]] Wall wall(int axis, int sign) const {
    if (auto found = finder_.find(axis, sign)) return *found;
    Refusal refusal = finder_.obstacle(axis, sign);
    if (finder_.find(axis, -sign) && sign < 0)
      refusal.help =
          "these dependences, like those of a sweep in place, allow no diamonds: use the wavefront shape";
    throw Refusal(refusal);
  }

  /// What to add to a wall's level so that the first and the last strip are equally wide. A strip cannot end
  /// before the one that it follows, so a thread with a sliver after a whole strip would mostly wait.
  isl::pw_aff centring(const Wall& wall, const std::string& name) {
    const std::int64_t size = sizes_[wall.axis];
    const Ends ends = ends_of(sweeps_, wall.axis);
    const std::int64_t drift = wall.slope * (height_ * sweeps_.phases - 1) + std::ranges::max(wall.offsets);
    const Expr span = value_expr(ends.high.sub(ends.low).add_constant(drift), names_of(kernel_.parameters));
    const Expr spare =
        index_subtract(integer(size - 1), index_binary("%", index_max(span, integer(0)), integer(size)));
    return add_parameter(kernel_, name + "_margin", index_binary("/", spare, integer(2)), size / 2)
        .sub(ends.low);
  }

  void skew_along(int axis, bool is_dealt) {
    const Wall found = wall(axis, 1);
    Control& control = controls_[axis + 1];
    const bool is_centred = is_dealt && found.lean == 0 && sizes_[axis] > 2;
    const isl::pw_aff shift = is_centred ? centring(found, control.loop.name) : constant_function(0, 0);
    for (const isl::pw_aff& level : levels(sweeps_, found, height_))
      control.values.push_back(
          rounded_down(level.add(extended(shift, rank_of(level.domain()))), sizes_[axis]));
    control.loop.meaning = level_text(sweeps_, found, time().name);
  }

  /// The values of the control loops in space at the consumers of side values, by statement.
  [[nodiscard]] std::map<int, std::vector<isl::pw_aff>> consumer_tiles() const {
    std::map<int, std::vector<isl::pw_aff>> tiles;
    for (std::size_t site = 0; site < sweeps_.sites.size(); ++site) {
      const Statement& statement = *sweeps_.sites[site].place.statement;
      for (std::size_t k = 1; k < controls_.size() && side_.consumers.contains(statement.id); ++k) {
        const isl::pw_aff own = controls_[k].values[site].intersect_domain(statement.domain);
        std::vector<isl::pw_aff>& values = tiles[statement.id];
        if (values.size() < k)
          values.push_back(own);
        else
          values[k - 1] = values[k - 1].union_add(own);
      }
    }
    return tiles;
  }

  /// A producer's space gains the tile, which gives its control loops their values. The sites are gone
  /// afterwards.
  void recompute_side_values() {
    const int count = static_cast<int>(controls_.size()) - 1;
    std::vector<std::string> names;
    std::map<int, isl::pw_aff> bands;
    std::vector<std::size_t> kept;
    for (int k = 1; k <= count; ++k) names.push_back(controls_[k].loop.name);
    for (std::size_t site = 0; site < sweeps_.sites.size(); ++site) {
      const int id = sweeps_.sites[site].place.statement->id;
      if (side_.producers.contains(id))
        bands.emplace(id, extended(controls_[0].values[site], count));
      else
        kept.push_back(site);
    }
    kernel_ = recompute(kernel_, side_.producers, consumer_tiles(), names);
    for (int k = 0; k <= count; ++k) {
      const std::vector<isl::pw_aff> old = std::exchange(controls_[k].values, {});
      auto site = kept.begin();
      for_each_statement(time().body, [&](const Statement& statement) {
        const int rank = rank_of(statement.domain);
        controls_[k].values.push_back(!bands.contains(statement.id) ? old[*site++]
                                      : k == 0                      ? bands.at(statement.id)
                                                                    : coordinate(rank, rank - count + k - 1));
      });
    }
  }

  /// Puts the control loops around the time loop in this order, and names them in their own.
  std::vector<Selection> enclose(const std::vector<std::size_t>& order) {
    if (!side_.consumers.empty()) recompute_side_values();
    const int depth = depth_of(kernel_, time_loop_);
    Nodes nest{time()};
    for (auto index = order.rbegin(); index != order.rend(); ++index) {
      Control& control = controls_[*index];
      auto value = control.values.begin();
      for_each_statement(nest, [&](Statement& statement) {
        statement.transform.insert(statement.transform.begin() + depth, *value++);
      });
      Loop loop = control.loop;
      loop.body = std::move(nest);
      nest = {std::move(loop)};
    }
    replace_loop(kernel_, time_loop_, std::move(nest));
    std::vector<Selection> loops;
    for (const Control& control : controls_) loops.push_back({control.loop.id});
    return loops;
  }

  Kernel& kernel_;
  int time_loop_;
  std::int64_t height_;
  std::vector<std::int64_t> sizes_;
  const Sweeps& sweeps_;
  SideValues side_;
  WallFinder finder_;
  std::vector<Control> controls_;  ///< Of time, then of each axis.
};

}  // namespace

Transformed time_tile(Kernel kernel, int time_loop, std::int64_t height,
                      const std::vector<std::int64_t>& sizes, TileShape shape) {
  kernel = with_time_windows(std::move(kernel), time_loop);
  make_serial(find_loop(kernel, time_loop));
  const bool has_threads = std::ranges::none_of(path_to(kernel, time_loop), [](const Loop* around) {
    return around->marks.parallel || around->marks.is_dealt || around->was_parallel;
  });
  const Axes axes = lay_out_axes(kernel, time_loop, static_cast<int>(sizes.size()));
  const auto tiled = [&](const SideValues& side) {
    Transformed result{kernel};
    TimeTiler tiler(result.kernel, time_loop, height, sizes, axes, side);
    result.loops = shape == TileShape::Wavefront ? tiler.wavefront(has_threads) : tiler.diamonds(has_threads);
    refresh_strides(result.kernel);
    return result;
  };
  const SideValues side = find_side_values(kernel, axes);
  try {
    return tiled(side);
  } catch (const Refusal&) {
    // A neighbour may have overwritten what a side value is computed from.
    if (side.arrays.empty()) throw;
    return tiled({});
  }
}

}  // namespace floe
