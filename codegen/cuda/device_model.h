// A mapped kernel as the GPU runs it. All threads of a block go through the loops in lockstep, and each
// instance knows its thread. That order is legal, so the usual questions about order and storage still apply.
#pragma once
#include "polyhedral/grid.h"

namespace floe::cuda {

/// What a block can declare without asking the device for more.
inline constexpr std::int64_t kMostSharedBytes = 48 * 1024;

/// A loop of one trip around the loops over blocks, which hold all else.
struct Launch {
  int loop = 0;
  int depth = 0;          ///< Of that loop, which is the number of the host's.
  std::vector<int> axes;  ///< Of the loops over blocks, outermost first.
  BlockShape shape{1, 1, 1};
  int resident = 0;  ///< See GridMark.
  std::vector<Array> shared = {};

  /// The number of loops around what one block runs.
  [[nodiscard]] int body_depth() const { return depth + 1 + static_cast<int>(axes.size()); }
};

struct DeviceModel {
  Kernel kernel;
  std::vector<Launch> launches = {};
  std::vector<Array> scratch = {};  ///< Temporaries in the device's memory.

  /// What one block runs.
  [[nodiscard]] Nodes& body_of(const Launch& launch);
};

/// With its reductions made safe and its shared storage laid out, but without barriers.
[[nodiscard]] DeviceModel device_model(const Kernel& kernel);

/// Instance to the number of its thread in the block.
[[nodiscard]] isl::pw_aff thread_number(const Statement& statement, const BlockShape& shape);
/// The pairs of instances at which the accesses meet, at least one writing; none if there are none.
[[nodiscard]] std::optional<isl::map> meetings(const Kernel& kernel, const Statement& a, const Access& x,
                                               const Statement& b, const Access& y);
/// Whether some of the pairs have their two instances on threads of different numbers.
[[nodiscard]] bool crosses_threads(const isl::map& pairs, const Statement& a, const Statement& b,
                                   const BlockShape& shape);

/// A statement with a counter for each coordinate of `domain`, whose first are the values of `depth` loops.
[[nodiscard]] Statement statement_over(Kernel& kernel, const isl::set& domain, int depth);

}  // namespace floe::cuda
