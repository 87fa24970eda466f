// Hyperplanes in space and time that no dependence crosses backwards.
#pragma once
#include "transforms/stencil/side_values.h"

namespace floe {

/// At a site s with position x, in phase number p since the tile began, the level is
///
///     sign * x[axis] + lean * (x[0] + ... + x[axis - 1]) + slope * p + offsets[s].
///
/// It falls along no dependence, so it may be cut into tiles.
struct Wall {
  int axis = 0;
  int sign = 1;
  std::int64_t lean = 0;  ///< Not 0 where a sweep reads what it has just written in the row before.
  std::int64_t slope = 0;
  std::vector<std::int64_t> offsets = {};

  [[nodiscard]] isl::pw_aff level(std::size_t site, const std::vector<isl::pw_aff>& position,
                                  const isl::pw_aff& phase_number) const;
};

class WallFinder {
 public:
  /// Every site must have a position on every axis. The walls allow for side values that each tile
  /// recomputes.
  WallFinder(const Kernel& kernel, int time_loop, const Axes& axes, SideValues side = {});

  /// The wall with the least lean, then the least slope and offsets. None if dependences reach too far.
  [[nodiscard]] std::optional<Wall> find(int axis, int sign) const;
  /// Says which dependence does.
  [[nodiscard]] Refusal obstacle(int axis, int sign) const;

 private:
  /// The distances in (phase number, position) between two sites.
  struct Reach {
    std::size_t source = 0;
    std::size_t sink = 0;
    isl::set distances;
    const Dependence* dependence = nullptr;
  };

  [[nodiscard]] static std::optional<std::int64_t> least_rise(const Reach& reach, const Wall& wall);
  [[nodiscard]] std::optional<Wall> with_offsets(Wall wall) const;

  const Sweeps& sweeps_;
  SideValues side_;
  std::vector<Reach> reaches_;
};

}  // namespace floe
