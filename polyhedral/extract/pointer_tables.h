// Pointers that take turns, as entries of one table: `t % 2 ? b : a` is `a_b[t % 2 ? 1 : 0]`. What they lead
// to is then one array with a row for each, like a `double **`.
#pragma once
#include "polyhedral/extract/stores.h"
#include "polyhedral/kernel.h"

namespace floe {

/// Thrown when extraction learns something that changes how the code before should have been read.
struct StartAgain {};

/// The pointer without the casts around it.
[[nodiscard]] Expr uncast_pointer(Expr pointer);

/// A table holds the values that its members have on entry, and never changes.
class PointerTables {
 public:
  struct Table {
    Variable variable;
    std::vector<Expr> members;
  };

  [[nodiscard]] const std::vector<Table>& all() const { return tables_; }
  /// Makes them members of one table, in this order unless some already belong to one.
  void join(const std::vector<Expr>& members);
  /// The resolved pointers as entries of one table; nothing if they cannot be. Starts again if they can but
  /// are not yet.
  [[nodiscard]] std::vector<Expr> entries_for(const std::vector<Expr>& pointers, Stores& stores);
  /// With an entry in place of each choice between pointers that can have one.
  [[nodiscard]] Expr with_choices_as_entries(const Expr& resolved, Stores& stores);
  /// Has the generated code define the tables on entry.
  void declare_in(Kernel& kernel) const;

 private:
  [[nodiscard]] const Table* table_of(const Expr& entry) const;
  [[nodiscard]] Expr entry_of(const Expr& member) const;
  [[nodiscard]] Expr on_entry(const Expr& pointer, Stores& stores) const;

  std::vector<Table> tables_;
};

}  // namespace floe
