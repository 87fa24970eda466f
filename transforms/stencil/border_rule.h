// What a stencil reads in place of the cells beyond an array's edges.
#pragma once
#include "transforms/stencil/borders.h"

namespace floe {

/// A read as it would be if the array went on without end.
struct UnboundedRead {
  std::size_t access = 0;  ///< Its number in the statement.
  isl::map cells;          ///< Instance to cell, for the instances that are to read the halo or the array.
};

struct BorderedStatement {
  Stmt body;  ///< Without the choices between a read and the border's constant.
  std::vector<UnboundedRead> reads;
};

/// For a cell p of the endless array, the source reads the cell (sources[0](p[0]), sources[1](p[1]), ...), or
/// `constant` if that has no value.
class BorderRule {
 public:
  BorderRule(const Kernel& kernel, Array array);

  /// Adds the statement's reads to the rule, if any of them meets a border.
  [[nodiscard]] std::optional<BorderedStatement> add(const Statement& statement);
  /// Call it once all are added. Refuses if two reads disagree on a cell.
  void complete();

  /// The sizes at which each of those statements has an interior. The rule holds for these alone.
  [[nodiscard]] const isl::set& sizes() const { return sizes_; }
  [[nodiscard]] const std::vector<isl::pw_aff>& sources() const { return sources_; }
  [[nodiscard]] const Expr& constant() const { return constant_; }

 private:
  [[nodiscard]] Expr without_constant(const Expr& choice, const Statement& statement,
                                      std::set<std::size_t>& filled);
  [[noreturn]] void refuse(const Location& location) const;

  const Kernel& kernel_;
  Array array_;
  Choices choices_;
  Borders borders_;
  isl::set sizes_;
  std::vector<isl::map> pairs_;  ///< For each dimension, a subscript of the endless array to the array's own.
  isl::set constant_cells_;
  Location location_;
  std::vector<isl::pw_aff> sources_;
  Expr constant_;
};

}  // namespace floe
