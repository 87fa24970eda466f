// The inspector of a compaction: it gives each entry a slot, then copies values there.
#pragma once
#include "inspector/compact.h"
#include "inspector/layout.h"
#include "inspector/step.h"

namespace floe {

class SlotInspector {
 public:
  SlotInspector(Kernel& kernel, const Layout& layout, const Statement& user, const Padding& padding);

  /// 2 if the full items come before the others.
  [[nodiscard]] int parts() const { return parts_; }
  /// Where a part of a group starts among the items, or among the slots of a sequence. Part `parts()` is the
  /// end.
  [[nodiscard]] Expr start_of(const std::vector<Expr>& group, int part) const;
  [[nodiscard]] Expr start_of_list(const Expr& item) const { return at(lists_, item); }
  /// The number of entries, as a parameter.
  [[nodiscard]] const Variable& entry_count() const { return entry_count_; }

  /// These add to what the inspector fills, unless it is there already.
  [[nodiscard]] Array keys();
  [[nodiscard]] Array presence();
  /// `value` is an expression of the entries' counters. `source` names the program's array if it is a value
  /// that an update must copy again.
  [[nodiscard]] Array copy_of(const Expr& value, const std::string& name, bool is_index,
                              const std::string& source = {});
  [[nodiscard]] Array copy_of_counter(const Variable& counter);

  /// Completes the step.
  void finish();

 private:
  struct Copy {
    Array array;
    Expr value;
    bool is_index = false;
    bool is_updated = false;
  };

  void count_entries();
  void make_lists();
  void make_blocks(std::int64_t most_fill);
  /// A pass that hands each group's keys to `routine`.
  [[nodiscard]] Stmt with_keys(
      const std::function<Expr(const Expr& room, const Expr& count, const Expr& slots)>& routine) const;
  [[nodiscard]] Stmt fill(bool is_update) const;
  [[nodiscard]] Expr key() const;
  [[nodiscard]] Expr slot_count() const;
  [[nodiscard]] Array slot_array(const std::string& name, const Type& element);

  Kernel& kernel_;
  const Layout& layout_;
  std::string stem_;
  StepBuilder step_;
  Groups groups_;
  Expr group_;  ///< The number of the present one.
  int parts_;
  Variable group_count_, entry_count_, item_count_;
  Variable first_entries_, first_items_, lists_, slots_;
  Array keys_, presence_;
  std::vector<Copy> copies_;
};

}  // namespace floe
