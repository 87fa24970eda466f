// What a region may change, and so which expressions keep their value throughout it.
#pragma once
#include <set>

#include "polyhedral/extract/swaps.h"

namespace floe {

/// What the text shows the code to assign to or declare, once for each time.
[[nodiscard]] std::vector<Path> stores_in(const Stmt& stmt);
/// The variables that the code assigns to or declares, by name.
[[nodiscard]] std::set<Variable> variables_set_in(const Stmt& stmt);

/// For how long a value is to stay the same.
enum class During : std::uint8_t { Region, Sweep /**< Until the next swap of pointers. */ };

/// Starts from the stores that the text shows. Those through pointer temporaries or unknown pointers come to
/// light only during extraction, which reports them here and starts again if it relied on their absence.
class Stores {
 public:
  /// The swaps of `swapped` stay in the model, where each is ordered against all accesses through them.
  explicit Stores(const Stmt& region, std::vector<Swapped> swapped = {});

  [[nodiscard]] bool is_declared_inside(const Variable& variable) const {
    return declared_.contains(variable);
  }
  [[nodiscard]] bool may_change(const Path& path) const;
  /// The opposite, for a caller that is going to rely on it.
  [[nodiscard]] bool is_unchanged(const Path& path);
  /// Whether the value depends on nothing that changes, the model's counters aside.
  [[nodiscard]] bool is_stable(const Expr& expr, During during = During::Region);
  /// Whether the pointers that the path follows are.
  [[nodiscard]] bool has_stable_pointers(const Path& path, During during = During::Region);
  [[nodiscard]] bool is_swapped(const Path& pointer) const;
  [[nodiscard]] bool may_overwrite_swapped(const Path& store) const;
  [[nodiscard]] bool is_behind_swapped(const Path& path) const;
  /// Whether all that reads or writes the variable does so by name.
  [[nodiscard]] bool is_only_named(const Variable& variable);

  void add_store(const Path& path);
  void add_wild_access(bool writes);
  /// Whether all that was relied on since the last call still holds.
  [[nodiscard]] bool confirm();

 private:
  [[nodiscard]] bool holds_until_swap(const Path& pointer);

  std::vector<Swapped> swapped_;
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
