// Keeping a padded statement from running for a slot without an entry. A vector runs it for all slots of an
// item and discards some results, which is much faster if it may make its loads for all of them too.
#pragma once
#include "polyhedral/kernel.h"

namespace floe {

struct EmptySlots {
  Expr has_entry;
  std::vector<Variable> lanes;  ///< The statement's counters within an item.
  /// The reads, by number, that the source makes for every entry.
  std::set<std::int64_t> sure = {};
  /// Those of them that run along a dense counter, and a test that its values in this item all lie between
  /// two that occur. Each element between two that exist does.
  std::set<std::int64_t> dense = {};
  Expr is_inside = {};
};

void skip_empty_slots(Statement& statement, const EmptySlots& slots);

}  // namespace floe
