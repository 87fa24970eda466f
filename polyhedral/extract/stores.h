// What a region may change, and so which expressions keep their value throughout it.
#pragma once
#include <set>

#include "polyhedral/extract/path.h"

namespace floe {

/// The variables that the code assigns to or declares, by name.
[[nodiscard]] std::set<Variable> variables_set_in(const Stmt& stmt);

/// Starts from the stores that the text shows. Those through pointer temporaries or unknown pointers come to
/// light only during extraction, which reports them here and starts again if it relied on their absence.
class Stores {
 public:
  explicit Stores(const Stmt& region);

  [[nodiscard]] bool is_declared_inside(const Variable& variable) const {
    return declared_.contains(variable);
  }
  [[nodiscard]] bool may_change(const Path& path) const;
  /// The opposite, for a caller that is going to rely on it.
  [[nodiscard]] bool is_unchanged(const Path& path);
  /// Whether the value depends on nothing that changes, the model's counters aside.
  [[nodiscard]] bool is_stable(const Expr& expr);
  /// Whether the pointers that the path follows are.
  [[nodiscard]] bool has_stable_pointers(const Path& path);
  /// Whether all that reads or writes the variable does so by name.
  [[nodiscard]] bool is_only_named(const Variable& variable);

  void add_store(const Path& path);
  void add_wild_access(bool writes);
  /// Whether all that was relied on since the last call still holds.
  [[nodiscard]] bool confirm();

 private:
  std::vector<Path> stored_;
  std::set<Variable> declared_;
  std::set<Variable>
      pointed_to_;  ///< By pointers that the region makes. The overlap tests see to all others.
  bool has_wild_reads_ = false;
  bool has_wild_writes_ = false;
  std::vector<Path> taken_as_unchanged_;
  bool took_memory_as_named_ = false;
};

}  // namespace floe
