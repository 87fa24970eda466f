// The code that runs before a kernel's loops, to find out what only data can tell.
#pragma once
#include <functional>
#include <map>

#include "polyhedral/kernel.h"

namespace floe {

/// The text of an If whose branches do the same. The first may load for any lane, but only if the condition
/// holds in all of them.
inline constexpr const char* kShortcut = "shortcut";

/// One outcome of a run-time choice. A branch whose steps fail hands over to the next.
struct Branch {
  Variable choice;  ///< A parameter.
  int number = 0;
  bool operator==(const Branch&) const = default;
};
/// From the outermost choice inwards.
using Branches = std::vector<Branch>;

struct Choice {
  Variable parameter;
  Branches within;
  std::vector<std::string> names;  ///< What each branch is called.
  bool is_closed = false;  ///< A recipe has entered the last, so dividing that makes a choice of its own.
};

struct InspectorStep {
  Branches within;
  std::string purpose;
  std::vector<Stmt> parts = {};  ///< Each runs unless one before it has given up.
  /// Brings what it has copied up to date with new values in the same pattern. It may give up.
  Stmt update = {};
  /// If it only fills this array, it runs in the innermost branch that holds all who read that, or not at
  /// all.
  Variable copied = {};
  std::vector<Variable> spent = {};  ///< Arrays that its branch needs no longer.
};

/// Where the entries of a compacted loop lie. Items have `lanes` slots each, and segment s has the items from
/// `starts[s]` to before `starts[s + 1]`.
struct Slots {
  Variable starts;
  Expr segments;
  Expr lanes;
};

/// An array with a value for each slot. Its first subscript is the item.
struct SlotArray {
  Array array;
  Slots slots;
  bool is_index = false;  ///< It enters subscripts.
  /// For one of values: a pass that runs what it is given for each entry's slot and value.
  std::function<Stmt(const std::function<Stmt(const Expr& slot, const Expr& value)>&)> for_each_entry = {};
};

struct Inspector {
  Variable memory;  ///< Its allocations, and why it has given up if it has.
  /// The arrays and counts that its steps set. All start as 0.
  std::vector<Variable> results = {};
  std::vector<InspectorStep> steps = {};
  std::vector<Choice> choices = {};
  std::vector<SlotArray> slot_arrays = {};
  /// By an array's identity, the bytes that its irregular accesses reach, from the pointer that leads to it.
  std::map<int, Variable> reaches = {};
  std::vector<Expr> values = {};  ///< The elements that `update` copies, in terms of counters.
  bool is_worth_keeping = false;  ///< A recipe has asked for it, so the output gets routines for a plan.
};

/// The branches in which the statement runs.
[[nodiscard]] Branches branches_of(const Kernel& kernel, const Statement& statement);
/// The kernel's context, with what is known of its choices.
[[nodiscard]] isl::set context_with_choices(const Kernel& kernel);
/// Whether some statement of the node runs in the branches that the recipe has entered.
[[nodiscard]] bool is_in_focus(const Kernel& kernel, const Loop& loop);
[[nodiscard]] bool is_in_focus(const Kernel& kernel, const Statement& statement);

}  // namespace floe
