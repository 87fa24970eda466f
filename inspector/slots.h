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
  /// `value` is an expression of the entries' counters. Unless it is an index, an update copies it again.
  [[nodiscard]] Array copy_of(const Expr& value, const std::string& source, bool is_index);
  [[nodiscard]] Array copy_of_counter(const Variable& counter);
  /// Two values that the counter has in some entries, far apart; the second is less if none were found.
  [[nodiscard]] std::pair<Variable, Variable> sampled_range(const Variable& counter);

  /// Completes the step.
  void finish();

 private:
  struct Copy {
    Array array;
    Expr value;
    std::string source;
    bool is_index = false;
  };
  /// A pass that runs some code for each entry, given its slot, and some after each group.
  using Walk = std::function<Stmt(const std::function<Stmt(const Expr&)>&, const Stmt&)>;

  void count_entries();
  void make_lists();
  void make_blocks(std::int64_t most_fill);
  void stack_rows();
  void pack_by_key(const Expr& spare);
  /// A pass over the groups, in which `work` gets a thread's room and its `size` keys.
  [[nodiscard]] Stmt with_room(const Expr& size,
                               const std::function<Stmt(const Expr&, const Variable&)>& work) const;
  /// One that hands `routine` the room, with a key for each of the group's entries, and their number.
  [[nodiscard]] Stmt with_keys(const Expr& key, const Expr& is_skipped,
                               const std::function<Expr(const Expr&, const Expr&)>& routine) const;
  [[nodiscard]] Stmt count_items() const;
  void copy_pattern(const Slots& slots);
  void copy_values(const Copy& copy, const Slots& slots);
  [[nodiscard]] Stmt padding(const Array& array) const;
  [[nodiscard]] Expr lane() const;
  [[nodiscard]] Expr first_item(int part) const;
  [[nodiscard]] Expr segment_count() const;
  [[nodiscard]] Walk walk() const;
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
  Variable first_entries_, first_items_, lists_;
  Variable slots_,
      first_slots_;  ///< Each entry's slot within its group, and where a group's start among those.
  Array keys_, presence_;
  std::vector<Copy> copies_;
  std::pair<Variable, Variable> range_;
};

}  // namespace floe
