// One statement, rewritten to take what it can from sums that are formed ahead of it.
#pragma once
#include <map>

#include "transforms/stencil/row.h"

namespace floe {

struct SharedSums {
  Statement statement;
  std::vector<Statement> producers = {};  ///< In the order that they must run in.
  /// For each access of the original that a producer takes over: how many iterations earlier it is read now.
  std::map<std::int64_t, std::int64_t> ages = {};
  bool is_inexact = false;  ///< Some of the sums are in floating point.
};

/// None if the statement adds up no terms. Without a row, nothing is shared. The temporaries are added to the
/// kernel. `vector_bytes` is 0 unless the producers are to run in the statement's own loop.
[[nodiscard]] std::optional<SharedSums> share_sums(Kernel& kernel, const Statement& statement,
                                                   const Loop& loop, const std::optional<Row>& row,
                                                   int vector_bytes);

}  // namespace floe
