// The loops of an inspector. They are those of the statement that it inspects, without the counters that have
// no bearing on the data, and in the order of the source, so they never visit a dense space.
#pragma once
#include <set>

#include "polyhedral/nest.h"

namespace floe {

/// Positions in a statement's space, rising.
using Positions = std::vector<int>;

/// The counters that a function of the statement's instances depends on.
[[nodiscard]] Positions counters_in(const isl::pw_aff& function);
/// The counters that have bounds, and those that the bounds, the code or the functions depend on.
[[nodiscard]] Positions entry_counters(const Statement& statement, const Stmt& code = {},
                                       const std::vector<isl::pw_aff>& functions = {});
[[nodiscard]] Positions positions_of(const Statement& statement, const std::vector<Variable>& counters);
/// Instance to those counters.
[[nodiscard]] isl::map selection_of(const Statement& statement, const Positions& counters);
/// The one counter that the loop at `depth` runs over. Refuses a loop that mixes several, or that an outer
/// one shares its counter with unless `may_be_tiled`.
[[nodiscard]] int counter_of_loop(const Placement& place, int depth, bool may_be_tiled = false);

/// The innermost loop that a ragged loop's bounds depend on; null if there is none.
[[nodiscard]] const Loop* row_loop(const Kernel& kernel, int loop);

/// A statement's instances as far as some of its counters tell them apart.
struct Entries {
  std::vector<Variable> counters;
  isl::set points;
  std::vector<Bound> bounds;
  std::vector<bool> is_descending;

  [[nodiscard]] static Entries of(const Kernel& kernel, const Placement& place, const Positions& counters);
  /// A function of the statement's instances that depends only on these counters, as one of the points.
  [[nodiscard]] isl::pw_aff function(const Statement& statement, const isl::pw_aff& of_instances) const;
  [[nodiscard]] Expr value(const Kernel& kernel, const isl::pw_aff& function) const;
};

struct Threading {
  bool is_parallel = false;
  Stmt start = {};  ///< Each thread runs these before and after its share.
  Stmt finish = {};
  bool is_exclusive = false;  ///< They finish one at a time.
};

/// The entries, divided by the values of some functions of them.
class Groups {
 public:
  Groups(const Kernel& kernel, Entries entries, std::vector<isl::pw_aff> functions,
         std::vector<std::string> names);

  /// What code in a group knows the functions' values as.
  [[nodiscard]] const std::vector<Variable>& values() const { return values_; }
  /// An expression of those that is at least 0, and rises from each group to the next if the ranges of the
  /// ragged loops among them do.
  [[nodiscard]] Expr number() const;

  /// A function of the entries, simplified for use in a group.
  [[nodiscard]] Expr value_in_group(const isl::pw_aff& function) const;

  [[nodiscard]] Stmt for_each(const Stmt& body, const Threading& threading = {},
                              bool backwards = false) const;
  /// For use in a group.
  [[nodiscard]] Stmt for_each_entry(const Stmt& body) const {
    return for_each_of(entries_, functions_, body);
  }
  /// The same for another statement in these groups.
  [[nodiscard]] Stmt for_each_of(const Entries& entries, const std::vector<isl::pw_aff>& functions,
                                 const Stmt& body) const;

 private:
  Kernel blank_;
  Entries entries_;
  std::vector<isl::pw_aff> functions_;
  std::vector<std::string> names_;
  std::vector<Variable> values_;
  isl::set groups_;
};

/// Runs the code for all entries, with threads sharing the outermost counter.
[[nodiscard]] Stmt for_all_entries(const Kernel& kernel, const Entries& entries, const Stmt& body,
                                   const Threading& threading = {});

/// The range of { outer values -> value } for each of those. None if it has no bound.
struct Span {
  isl::pw_aff origin;
  Expr extent;
};
[[nodiscard]] std::optional<Span> span_of_values(const Kernel& kernel, const isl::map& values);

}  // namespace floe
