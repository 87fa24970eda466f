#include "transforms/stencil/overlapped.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "polyhedral/expansion.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"
#include "polyhedral/storage.h"
#include "transforms/affine/editing.h"
#include "transforms/affine/tile.h"
#include "transforms/parallel/pipeline.h"
#include "transforms/stencil/axes.h"
#include "transforms/stencil/halo.h"
#include "transforms/storage/private_copies.h"

namespace floe {
namespace {

/// A statement on its way into the tiles. On a torus, one site may have several.
struct Piece {
  Statement statement;
  std::vector<std::optional<isl::pw_aff>> position;
};

/// The arrays that carry values between the sites, with all else that their writers write. The statements
/// that write none of them, such as a sum over the grid, need only run in the tile that owns them.
std::set<Array> carrying_arrays(const Kernel& kernel, const Sweeps& sweeps) {
  std::set<int> all;
  std::set<Array> read;
  for (const Site& site : sweeps.sites) {
    all.insert(site.place.statement->id);
    for (const Access& access : site.place.statement->accesses)
      if (access.reads && (!access.fold || access.array->rank() > access.array->expanded_rank))
        read.insert(access.array);
  }
  std::set<Array> arrays = arrays_of(kernel, all, true);
  std::erase_if(arrays, [&](const Array& array) { return !read.contains(array); });
  for (std::size_t known = 0; known < arrays.size();) {
    known = arrays.size();
    for (const Site& site : sweeps.sites)
      if (touches(*site.place.statement, arrays, &Access::writes))
        arrays.merge(arrays_of(kernel, {site.place.statement->id}, true));
  }
  return arrays;
}

/// Threads share the outermost loop of the nest that is not a short one over time levels.
void share_among_threads(Node& nest, int depth) {
  constexpr int kMostLevels = 4;
  for (Loop* loop = nest.loop(); loop; loop = loop->body.front().loop(), ++depth) {
    const isl::map values = as_relation(iterations(loop->body, depth + 1), depth);
    loop->marks.parallel = values.reverse().apply_range(values).deltas().dim_max_val(0).ge(kMostLevels);
    if (loop->marks.parallel) return;
  }
}

class Overlapper {
 public:
  Overlapper(Kernel kernel, int time_loop, std::int64_t height, std::vector<std::int64_t> sizes)
      : source_(std::move(kernel)),
        kernel_(source_),
        time_loop_(time_loop),
        depth_(depth_of(source_, time_loop)),
        height_(height),
        sizes_(std::move(sizes)),
        sweeps_(sweeps_of(source_, time_loop, axes())),
        private_(carrying_arrays(source_, sweeps_)) {}

  Transformed run() {
    make_controls();
    cut_time();
    plan();
    replace_statements();
    const std::vector<Selection> loops = cut_space();
    Nodes snapshots;
    for (const Exchange& exchange : exchanges_)
      std::ranges::move(make_private(kernel_, scope(), controls_.back().id, group_, exchange),
                        std::back_inserter(snapshots));
    if (has_threads())
      for (Node& nest : snapshots) share_among_threads(nest, depth_ + 1);
    Nodes& body = body_of(kernel_, scope());
    body.insert(body.begin(), snapshots.begin(), snapshots.end());
    refresh_strides(kernel_);
    derive_with_new_arrays(kernel_, arrays_of(source_, redundant_, false), source_.arrays.size());
    return {std::move(kernel_), loops};
  }

 private:
  [[nodiscard]] int axes() const { return static_cast<int>(sizes_.size()); }
  [[nodiscard]] int scope() const { return controls_.front().id; }
  [[nodiscard]] const Loop& time() const { return *path_to(source_, time_loop_).back(); }

  [[nodiscard]] bool has_threads() const {
    return std::ranges::none_of(path_to(source_, time_loop_), [](const Loop* around) {
      return around->marks.parallel || around->marks.is_dealt || around->was_parallel;
    });
  }

  void make_controls() {
    std::vector<Selection> loops{{time_loop_}};
    for (const Loop& axis : sweeps_.axes) loops.push_back({axis.id});
    for (const std::string& name : control_names(source_, loops)) {
      controls_.push_back(new_loop(kernel_, name));
      controls_.back().location = time().location;
    }
    controls_[0].meaning = fmt::format("{} steps of {} at a time.", height_, time().name);
    controls_[1].meaning = "Each tile runs all the steps on a copy of its cells and a halo around them.";
    controls_[1].marks = {.parallel = has_threads(), .collapse = has_threads() ? axes() : 1};
  }

  void cut_time() {
    Loop control = controls_.front();
    control.body = {time()};
    make_serial(*control.body.front().loop());
    auto site = sweeps_.sites.begin();
    for_each_statement(control.body, [&](Statement& statement) {
      statement.transform.insert(statement.transform.begin() + depth_, rounded_down(site++->step, height_));
      group_.insert(statement.id);
      if (touches(statement, private_, &Access::writes)) redundant_.insert(statement.id);
    });
    replace_loop(kernel_, time_loop_, {std::move(control)});
  }

  /// A site without a position along an axis belongs to the tile at 0.
  [[nodiscard]] std::vector<isl::pw_aff> owner_of(const Site& site) const {
    std::vector<isl::pw_aff> tile;
    for (int axis = 0; axis < axes(); ++axis)
      tile.push_back(rounded_down(
          site.position[axis].value_or(constant_function(rank_of(site.place.statement->domain), 0)),
          sizes_[axis]));
    return tile;
  }

  /// A store that wraps around leaves its value at an image, from which the owner does not write back.
  void require_stores_in_place(const Site& site, int axis, const Array& array) const {
    const AxisHalos& halos = halos_[axis];
    if (!halos.torus || !halos.dimensions.contains(array) || !site.position[axis]) return;
    const Statement& statement = *site.place.statement;
    for (const Access& access : statement.accesses) {
      if (access.array != array || !access.writes) continue;
      const isl::pw_aff distance = subscript_of(statement, access, halos.dimensions.at(array))
                                       .sub(*site.position[axis])
                                       .intersect_params(kernel_.context);
      if (!distance.ne_set(halos.torus->nearest(distance)).is_empty())
        refuse_to_wrap(statement, axis, fmt::format("stores to {} across the seam", access.text));
    }
  }

  /// { (o, c) -> s }. The owner runs every write to a cell, and so has its last value.
  [[nodiscard]] isl::map owned_cells(const Array& array) const {
    const int depth = depth_ + 1 + axes();
    isl::map owned = footprint({}, depth, array);
    const std::vector<Placement> places = placements_in(kernel_, scope());
    for (std::size_t k = 0; k < places.size(); ++k) {
      const Statement& statement = *places[k].statement;
      for (int axis = 0; axis < axes(); ++axis) require_stores_in_place(sweeps_.sites[k], axis, array);
      const isl::map tile = side_by_side(loop_values(statement, depth_ + 1),
                                         tuple_map(rank_of(statement.domain), owner_of(sweeps_.sites[k])));
      owned = owned.unite(tile.reverse().apply_range(cells_of(statement, array, &Access::writes)));
    }
    owned = owned.intersect_params(kernel_.context).coalesce();
    if (!side_by_side(tuple_map(depth, coordinates(depth, 0, depth_ + 1)), owned).is_injective())
      throw Refusal(fmt::format(
          "overlapped tiles cannot share out {}: points in different tiles write the same element",
          array->name));
    return owned;
  }

  void plan() {
    for (const Array& array : source_.arrays) {
      if (!private_.contains(array)) continue;
      const bool is_live = outlives_iteration(kernel_, scope(), array);
      exchanges_.push_back(plan_exchange(kernel_, scope(), group_, array, is_live));
      if (is_live) live_.insert(array);
    }
    const std::vector<Flow> flows = flows_within(kernel_, scope(), private_);
    for (int axis = 0; axis < axes(); ++axis) {
      halos_.push_back(find_halos(kernel_, sweeps_, axis, flows, private_));
      if (halos_.back().torus) require_long_grid(axis);
    }
    for (Exchange& exchange : exchanges_) {
      if (live_.contains(exchange.array)) exchange.owned = owned_cells(exchange.array);
      exchange.images = images_of(exchange.array);
      if (!exchange.images.empty()) exchange.period = period_of(exchange.array);
    }
  }

  [[nodiscard]] std::int64_t widest(const Halo& halo) const {
    return halo.slope * (height_ * sweeps_.phases - 1) + std::ranges::max(halo.margins);
  }

  /// One image on either side must hold the halo, and a neighbour must be nearer than its images.
  void require_long_grid(int axis) {
    const AxisHalos& halos = halos_[axis];
    const std::int64_t radius = radius_on_torus(sweeps_, axis, halos);
    const std::int64_t least = radius + std::max({widest(halos.below), widest(halos.above), radius + 1});
    const isl::pw_aff none = constant_function(1, 0);
    const isl::set outside = halos.positions.subtract(halos.torus->within(coordinate(1, 0), none, none));
    const isl::set holds = halos.torus->period(0)
                               .ge_set(constant_function(0, least))
                               .params()
                               .subtract(outside.params())
                               .coalesce();
    const std::string failure = fmt::format("the periodic grid is shorter along {} than the halo, {}",
                                            sweeps_.axes[axis].name, least);
    kernel_.requirements.push_back({holds, failure});
    kernel_.context = kernel_.context.intersect(holds).coalesce();
    if (!kernel_.context.is_empty()) return;
    Refusal refusal(failure);
    refusal.help = "use lower tiles";
    throw Refusal(refusal);
  }

  [[nodiscard]] std::vector<isl::map> images_of(const Array& array) const {
    const int rank = array->rank();
    std::vector<std::vector<isl::pw_aff>> places{coordinates(rank, 0, rank)};
    for (const AxisHalos& halos : halos_) {
      if (!halos.torus || !halos.dimensions.contains(array)) continue;
      const int dimension = halos.dimensions.at(array);
      for (const std::vector<isl::pw_aff>& known : std::vector(places))
        for (const int turns : {-1, 1})
          places.emplace_back(known)[dimension] =
              known[dimension].add(halos.torus->period(rank).scale(turns));
    }
    std::vector<isl::map> images;
    for (std::size_t k = 1; k < places.size(); ++k)
      images.push_back(tuple_map(rank, places[k]).gist_params(kernel_.context));
    return images;
  }

  [[nodiscard]] isl::set period_of(const Array& array) const {
    const int rank = array->rank();
    const isl::pw_aff none = constant_function(rank, 0);
    isl::set cells = all_tuples(rank);
    for (const AxisHalos& halos : halos_)
      if (halos.torus && halos.dimensions.contains(array))
        cells =
            cells.intersect(halos.torus->within(coordinate(rank, halos.dimensions.at(array)), none, none));
    return cells.gist_params(kernel_.context);
  }

  [[noreturn]] void refuse_to_wrap(const Statement& statement, int axis, const std::string& reason) const {
    Refusal refusal(fmt::format("overlapped tiles cannot wrap around along {}", sweeps_.axes[axis].name));
    refusal.notes = {{statement.location, label_of(statement) + " " + reason}};
    refusal.help = "the wavefront shape has no such limit";
    throw Refusal(refusal);
  }

  /// The counter that is the position up to a constant, and that the axis' loop alone counts.
  [[nodiscard]] int counter_along(const Site& site, int axis) const {
    const Statement& statement = *site.place.statement;
    const int rank = rank_of(statement.domain);
    for (int counter = rank - 1; counter >= 0; --counter) {
      const auto counts_it = [&](const isl::pw_aff& value) {
        return isl_pw_aff_involves_dims(value.get(), isl_dim_in, counter, 1) == isl_bool_true;
      };
      if (as_constant(site.position[axis]->sub(coordinate(rank, counter))) &&
          std::ranges::count_if(statement.transform, counts_it) == 1 &&
          can_be_parallel(source_, site.axis_loops[axis]->id))
        return counter;
    }
    refuse_to_wrap(statement, axis, "lies in a loop that is tiled or skewed, or whose order matters");
  }

  /// A loop along the axis runs on into the images. A statement at one position gets a copy at each image.
  std::vector<Piece> unrolled(Piece piece, const Site& site, int axis) {
    const AxisHalos& halos = halos_[axis];
    const bool is_redundant = redundant_.contains(site.place.statement->id);
    if (!piece.position[axis]) return {piece};
    for (const Access& access : piece.statement.accesses)
      if (access.writes && is_redundant && !halos.dimensions.contains(access.array))
        refuse_to_wrap(piece.statement, axis,
                       fmt::format("writes {}, which has no subscript along it", access.text));
    const isl::pw_aff position = *piece.position[axis];
    const bool has_images = is_redundant && !site.axis_loops[axis];
    if (has_images && !piece.statement.domain.apply(position.as_map()).is_singleton())
      refuse_to_wrap(piece.statement, axis, "moves along it without a loop of its own");
    std::vector<Piece> images;
    for (const int turns : has_images ? std::vector{0, -1, 1} : std::vector{0}) {
      Piece& image = images.emplace_back(piece);
      Statement& statement = image.statement;
      statement.domain = statement.domain.intersect_params(kernel_.context);
      use_nearest_images(statement, position, *halos.torus, halos.dimensions, turns);
      image.position[axis] = position.add(halos.torus->period(rank_of(statement.domain)).scale(turns));
      if (turns != 0) group_.insert(statement.id = kernel_.new_id());
    }
    if (!is_redundant || has_images) return images;
    const Statement nearest = std::exchange(images, {}).front().statement;
    for (Statement& part : unroll_counter(nearest, counter_along(site, axis), position, *halos.torus,
                                          halos.dimensions, kernel_))
      images.push_back({std::move(part), piece.position});
    return images;
  }

  /// The first values of the tiles that may own something.
  [[nodiscard]] isl::set tiles_along(int axis) const {
    const AxisHalos& halos = halos_[axis];
    const isl::pw_aff value = coordinate(1, 0);
    const isl::pw_aff none = constant_function(1, 0);
    const isl::set positions = halos.torus
                                   ? halos.torus->within(value, none, none)
                                   : isl::set(isl::manage(isl_set_simple_hull(halos.positions.copy())));
    return positions.apply(rounded_down(value, sizes_[axis]).as_map()).gist_params(kernel_.context);
  }

  /// { instance -> the tiles along the axis whose trapezoids hold it }.
  [[nodiscard]] isl::map trapezoids(std::size_t index, const isl::pw_aff& position, int axis) const {
    const Site& site = sweeps_.sites[index];
    const AxisHalos& halos = halos_[axis];
    const int rank = rank_of(site.place.statement->domain);
    const isl::pw_aff elapsed =
        site.step.sub(rounded_down(site.step, height_)).scale(sweeps_.phases).add(site.phase);
    const isl::pw_aff left = extended(elapsed.neg().add_constant(height_ * sweeps_.phases - 1), 1);
    const isl::pw_aff below = left.scale(halos.below.slope).add_constant(halos.below.margins[index]);
    const isl::pw_aff above = left.scale(halos.above.slope).add_constant(halos.above.margins[index]);
    const isl::pw_aff point = extended(position, 1);
    const isl::pw_aff tile = coordinate(rank + 1, rank);
    isl::set held =
        point.add(below).ge_set(tile).intersect(point.sub(above).lt_set(tile.add_constant(sizes_[axis])));
    if (halos.torus) held = held.intersect(halos.torus->within(point, below, above));
    return as_relation(held, rank).intersect_range(tiles_along(axis));
  }

  /// The tiles along the axis in which anything runs.
  [[nodiscard]] isl::set busy_tiles(int axis) const {
    isl::set tiles = coordinate(1, 0).eq_set(constant_function(1, 0));
    if (is_bounded(tiles_along(axis))) return tiles.unite(tiles_along(axis));
    for (std::size_t k = 0; k < sweeps_.sites.size(); ++k)
      if (const Site& site = sweeps_.sites[k]; site.position[axis])
        tiles = tiles.unite(site.place.statement->domain.apply(trapezoids(k, *site.position[axis], axis)));
    return tiles.coalesce();
  }

  Statement in_tiles(Piece piece, std::size_t index) const {
    Statement& statement = piece.statement;
    const int rank = rank_of(statement.domain);
    std::vector<isl::pw_aff> tile = owner_of(sweeps_.sites[index]);
    tile.insert(tile.begin(), statement.transform[depth_]);
    if (redundant_.contains(sweeps_.sites[index].place.statement->id)) {
      isl::map runs = statement.transform[depth_].as_map();
      std::vector<std::string> names{controls_.front().name};
      for (int axis = 0; axis < axes(); ++axis) {
        runs =
            side_by_side(runs, piece.position[axis] ? trapezoids(index, *piece.position[axis], axis)
                                                    : all_pairs(rank, 1).intersect_range(busy_tiles(axis)));
        names.push_back(controls_[axis + 1].name);
      }
      tile = replicate(statement, runs.intersect_params(kernel_.context), names);
    }
    statement.transform.insert(statement.transform.erase(statement.transform.begin() + depth_), tile.begin(),
                               tile.end());
    return std::move(statement);
  }

  void replace_statements(Nodes& nodes, std::size_t& index) {
    Nodes result;
    for (Node& node : nodes) {
      if (node.loop()) {
        replace_statements(node.loop()->body, index);
        result.push_back(std::move(node));
        continue;
      }
      const Site& site = sweeps_.sites[index];
      std::vector<Piece> pieces{{*node.statement(), site.position}};
      for (int axis = 0; axis < axes(); ++axis)
        if (halos_[axis].torus)
          for (Piece& piece : std::exchange(pieces, {}))
            std::ranges::move(unrolled(std::move(piece), site, axis), std::back_inserter(pieces));
      for (Piece& piece : pieces) result.emplace_back(in_tiles(std::move(piece), index));
      ++index;
    }
    nodes = std::move(result);
  }

  void replace_statements() {
    std::size_t index = 0;
    replace_statements(body_of(kernel_, scope()), index);
    cut_into_convex_pieces(body_of(kernel_, scope()), [](const Statement&) { return true; });
  }

  std::vector<Selection> cut_space() {
    Nodes& body = body_of(kernel_, scope());
    for (int axis = axes(); axis > 0; --axis) {
      Loop loop = controls_[axis];
      loop.body = std::move(body);
      body = {std::move(loop)};
    }
    std::vector<Selection> loops;
    for (const Loop& control : controls_) loops.push_back({control.id});
    return loops;
  }

  const Kernel source_;  ///< The sites point into it.
  Kernel kernel_;
  int time_loop_;
  int depth_;
  std::int64_t height_;
  std::vector<std::int64_t> sizes_;
  Sweeps sweeps_;
  std::set<Array> private_;
  std::set<Array> live_;        ///< Those of them that are written back.
  std::set<int> group_;         ///< The statements in the tiles.
  std::set<int> redundant_;     ///< Those of the source's that several tiles run.
  std::vector<Loop> controls_;  ///< Of time, then of each axis.
  std::vector<AxisHalos> halos_;
  std::vector<Exchange> exchanges_;
};

}  // namespace

Transformed overlapped_time_tile(Kernel kernel, int time_loop, std::int64_t height,
                                 const std::vector<std::int64_t>& sizes) {
  if (sizes.empty()) throw Refusal("overlapped tiles need at least one size in space");
  // A point in the border would cut the copies to and from each tile into many cases.
  keep_points_on_the_grid(kernel, sweeps_of(kernel, time_loop, static_cast<int>(sizes.size())), 0);
  return Overlapper(std::move(kernel), time_loop, height, sizes).run();
}

}  // namespace floe
