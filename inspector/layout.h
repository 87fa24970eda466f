// What a compaction makes of a nest's loops.
#pragma once
#include "inspector/entries.h"
#include "transforms/selection.h"

namespace floe {

/// An *entry* is an iteration of the loops that data have a say in. A compaction puts each in a *slot*.
enum class Form : std::uint8_t {
  Sequence,  ///< The slots follow the order of the source.
  Lists,     ///< An *item* for each value of the compacted loop that occurs, with a list of its entries.
  Blocks,    ///< Items again, each with a slot for every iteration of the lanes, used or not.
};

enum class Part : std::uint8_t {
  Free,   ///< The loop runs over other counters than the entries', and stays as it is.
  Group,  ///< It is outside the compacted loop. Each group of entries is laid out by itself.
  Lane,
  Key,   ///< The compacted loop.
  Gone,  ///< The slots take its place.
};

struct Lane {
  int depth = 0;
  isl::pw_aff origin;  ///< Its least value, as a function of the groups' values and the key.
  Expr extent;
  bool moves_with_key = false;
};

/// How one piece of a loop is compacted. The functions are of the entries.
struct Layout {
  Form form = Form::Sequence;
  Entries entries;
  LoopPath path;                         ///< To the innermost loop that is not free.
  std::vector<Part> parts;               ///< For each of those.
  std::vector<isl::pw_aff> values = {};  ///< Likewise; 0 for a free one.
  int key_depth = 0;
  /// Where the compacted loop is itself ragged, items hold the first entries of their lanes, then the second,
  /// and so on. This counts them, and is the key.
  Expr position = {};
  bool is_stacked = false;       ///< The positions of each lane run from 0 without a gap.
  std::vector<Lane> lanes = {};  ///< The one that changes fastest is last.

  /// The depths of the loops that play a part.
  [[nodiscard]] std::vector<int> depths(Part part) const;
  [[nodiscard]] int innermost() const { return static_cast<int>(path.size()) - 1; }
  [[nodiscard]] Expr lane_count() const;
  /// The lane's distance from its origin, given the values of all loops on the path as functions of
  /// something.
  [[nodiscard]] isl::pw_aff offset(const Lane& lane, const std::vector<isl::pw_aff>& loop_values) const;
};

/// `across` names loops around `piece` whose iterations are to share its items. `innermost`, if not 0, is a
/// loop down to which all count as having entries.
[[nodiscard]] Layout plan_layout(const Kernel& kernel, int piece, Form form, const Selection& across,
                                 int innermost = 0);

/// Refuses a layout that would change the order of two dependent entries.
void require_order_kept(const Kernel& kernel, const Layout& layout, bool separates_full_items);

}  // namespace floe
