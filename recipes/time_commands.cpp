// The commands for time loops, and for threads that wait for their neighbours.
#include <fmt/format.h>

#include <bit>

#include "recipes/declaring.h"
#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"
#include "transforms/parallel/pipeline.h"
#include "transforms/stencil/nest_flat_loops.h"
#include "transforms/stencil/overlapped.h"
#include "transforms/stencil/time_tile.h"
#include "transforms/storage/window.h"

namespace floe {
namespace {

constexpr int kMostLanes = 64;

Transformed tile_piece(Kernel kernel, int piece, const std::vector<std::int64_t>& sizes,
                       const std::string& shape) {
  const std::vector<std::int64_t> in_space(sizes.begin() + 1, sizes.end());
  if (shape.empty() || shape == "wavefront")
    return time_tile(std::move(kernel), piece, sizes[0], in_space, TileShape::Wavefront);
  if (shape == "diamond") return time_tile(std::move(kernel), piece, sizes[0], in_space, TileShape::Diamond);
  if (shape == "overlapped")
    return overlapped_time_tile(with_time_windows(std::move(kernel), piece), piece, sizes[0], in_space);
  Refusal refusal(fmt::format("there is no shape \"{}\"", shape));
  refusal.help = suggest_names(shape, {"wavefront", "diamond", "overlapped"});
  throw Refusal(refusal);
}

Transformed run_time_tile(Kernel kernel, const Call& call) {
  const std::vector<std::int64_t> sizes = call.list<std::int64_t>("sizes");
  if (sizes.size() < 2) throw Refusal("time_tile needs a height and at least one size in space");
  for (const std::int64_t size : sizes) require_in_range("a tile size", size, 1);
  // recipes/lua/wavefronts.lua acts on the lanes.
  const int lanes = call.count("lanes", 1);
  if (lanes > kMostLanes || !std::has_single_bit(static_cast<unsigned>(lanes)))
    throw Refusal(fmt::format("the number of lanes must be a power of two up to {}", kMostLanes));
  require_changeable(kernel, call.loop());
  for (const int piece : call.loop())
    if (const Loop& loop = find_loop(kernel, piece); loop.is_ragged)
      throw Refusal(
          fmt::format("time_tile needs affine bounds, but data decide those of loop {}", loop.name));
  kernel = nest_flat_loops(std::move(kernel), call.loop());
  const Selection loop = pieces_of(kernel, call.loop());
  Transformed all{std::move(kernel)};
  for (const int piece : loop) {
    Transformed one = tile_piece(std::move(all.kernel), piece, sizes, call.text("shape"));
    all.kernel = std::move(one.kernel);
    all.loops.resize(one.loops.size());
    for (std::size_t k = 0; k < one.loops.size(); ++k) {
      all.loops[k].insert(all.loops[k].end(), one.loops[k].begin(), one.loops[k].end());
      for (const int control : one.loops[k]) find_loop(all.kernel, control).family = all.loops[k].front();
    }
  }
  return all;
}

}  // namespace

std::vector<Command> time_commands() {
  return {
      {"time_tile",
       {{"loop"},
        {"sizes", Kind::Integer, Count::List},
        options({{"shape", Kind::Text}, {"lanes", Kind::Integer}})},
       "tiles a time loop together with its sweeps, for threads and the cache",
       keeping_names(run_time_tile)},
      {"pipeline",
       {{"loops", Kind::Loop, Count::List}, optional({"step"})},
       "deals iterations to threads in turn, which wait only for those that they depend on",
       checked([](Kernel k, const Call& c) {
         return pipeline(std::move(k), c.loops(), c.has("step") ? c.loop("step") : Selection{});
       })},
  };
}

}  // namespace floe
