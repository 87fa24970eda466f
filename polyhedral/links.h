// The dependences inside a loop, gathered by the statements that they join.
#pragma once
#include "polyhedral/nest.h"

namespace floe {

struct Link {
  Placement source;
  Placement sink;
  isl::map pairs;
  const Dependence* dependence = nullptr;  ///< One of those that it gathers, which are all on one array.
  bool is_reorderable = false;
};

/// The dependences within one run of the loop, without the pairs that follow from two others because the
/// same statement writes the cell again in between. An order that keeps these keeps them all.
[[nodiscard]] std::vector<Link> links_within(const Kernel& kernel, int loop);

/// { sink(y) - source(x) : x -> y in pairs }, for any values of the parameters.
[[nodiscard]] isl::set distances(const isl::map& pairs, const std::vector<isl::pw_aff>& source,
                                 const std::vector<isl::pw_aff>& sink);

[[nodiscard]] isl::set distances(const isl::map& pairs, const isl::map& source, const isl::map& sink);

}  // namespace floe
