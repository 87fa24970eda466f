// The statements and temporaries that form a plan's sums ahead of a stencil's statement.
#pragma once
#include "transforms/stencil/column_sums.h"
#include "transforms/stencil/row.h"

namespace floe {

/// Where a partial sum is kept: in a temporary of its own, or in one line of a temporary that it shares.
struct SumStorage {
  Array array;
  std::optional<int> line;
  std::string name;
};

struct SumProducers {
  std::vector<Statement> statements;  ///< One for each stage.
  std::vector<SumStorage> storage;    ///< One for each sum.
};

/// `lines` are the reads at the leading position, with cells that go on for as far back as the plan needs.
/// The weights may mention those of the consumer's accesses that do not change along the row.
[[nodiscard]] SumProducers make_producers(Kernel& kernel, const Statement& consumer, const Row& row,
                                          const Sums& arithmetic, const ColumnSums& plan,
                                          const std::vector<Access>& lines, bool is_fused);

/// Adds a read of one of the sums to the accesses, and returns its node. `forming` leads from the reader's
/// instances to those that formed it.
[[nodiscard]] Expr read_sum(std::vector<Access>& accesses, const SumStorage& sum, std::int64_t age,
                            const Row& row, const isl::map& forming);

}  // namespace floe
