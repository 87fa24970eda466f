#include "transforms/affine/fuse.h"

#include <algorithm>
#include <map>
#include <utility>

#include "transforms/affine/arguments.h"
#include "transforms/affine/editing.h"

namespace floe {
namespace {

enum class Place : std::uint8_t { OfFirst, OfLast };

void merge_marks(LoopMarks& marks, const LoopMarks& other) {
  marks.parallel |= other.parallel;
  if (marks.schedule.empty()) marks.schedule = other.schedule;
  marks.collapse = std::max(marks.collapse, other.collapse);
  marks.unroll = std::max(marks.unroll, other.unroll);
  marks.jam |= other.jam;
  if (marks.grid.level == GridLevel::None) marks.grid = other.grid;
  marks.lanes = std::max(marks.lanes, other.lanes);
  for (const Prefetch& prefetch : other.prefetches)
    if (!std::ranges::contains(marks.prefetches, prefetch.array, &Prefetch::array))
      marks.prefetches.push_back(prefetch);
}

void absorb(Loop& loop, Loop other) {
  for (const int origin : other.lineage)
    if (!includes(loop.lineage, origin)) loop.lineage.push_back(origin);
  merge_marks(loop.marks, other.marks);
  loop.was_parallel &= other.was_parallel;
  if (loop.meaning != other.meaning) loop.meaning.clear();
  std::ranges::move(other.body, std::back_inserter(loop.body));
}

/// The pieces that are to be joined: siblings, in the order of the text, from more than one of the loops
/// unless there is only one.
std::vector<Selection> sibling_groups(const Kernel& kernel, const std::vector<Selection>& loops) {
  std::map<int, Selection> pieces;
  std::map<int, std::set<std::size_t>> owners;
  for_each_loop(kernel.body, [&](const LoopPath& path) {
    const int parent = path.size() > 1 ? path[path.size() - 2]->id : -1;
    for (std::size_t k = 0; k < loops.size(); ++k) {
      if (!includes(loops[k], path.back()->id)) continue;
      pieces[parent].push_back(path.back()->id);
      owners[parent].insert(k);
    }
  });
  std::vector<Selection> groups;
  bool do_all_meet = false;
  for (const auto& [parent, siblings] : pieces) {
    if (siblings.size() < 2 || (loops.size() > 1 && owners[parent].size() < 2)) continue;
    groups.push_back(siblings);
    do_all_meet |= owners[parent].size() == loops.size();
  }
  if (do_all_meet) return groups;
  if (loops.size() == 1) throw Refusal("fuse needs at least two loops");
  Refusal refusal("only loops that stand side by side, directly in the same loop or in none, can be fused");
  refusal.help = "fuse the loops around them first";
  throw Refusal(refusal);
}

bool are_adjacent(Kernel& kernel, const Selection& siblings) {
  const Nodes& nodes = siblings_of(kernel, siblings.front());
  const auto is_member = [&](const Node& node) { return node.loop() && includes(siblings, node.loop()->id); };
  const auto first = std::ranges::find_if(nodes, is_member);
  return std::all_of(first, first + std::ssize(siblings), is_member);
}

void join(Kernel& kernel, const Selection& siblings, Place place) {
  Loop joined = find_loop(kernel, siblings.front());
  for (std::size_t k = 1; k < siblings.size(); ++k) absorb(joined, find_loop(kernel, siblings[k]));
  const int kept = place == Place::OfFirst ? siblings.front() : siblings.back();
  for (const int piece : siblings)
    if (piece != kept) replace_loop(kernel, piece, {});
  replace_loop(kernel, kept, {std::move(joined)});
}

Transformed fuse_at(Kernel kernel, const std::vector<Selection>& groups, Place place) {
  Selection joined;
  for (const Selection& siblings : groups) {
    join(kernel, siblings, place);
    joined.push_back(siblings.front());
  }
  refresh_strides(kernel);
  joined = pieces_of(kernel, joined);
  return {std::move(kernel), {std::move(joined)}};
}

}  // namespace

Transformed fuse(Kernel kernel, const std::vector<Selection>& loops) {
  require_distinct(kernel, loops);
  for (const Selection& loop : loops) require_changeable(kernel, loop);
  const std::vector<Selection> groups = sibling_groups(kernel, loops);
  Transformed early = fuse_at(kernel, groups, Place::OfFirst);
  if (std::ranges::all_of(groups,
                          [&](const Selection& siblings) { return are_adjacent(kernel, siblings); }) ||
      is_legal(early.kernel))
    return early;
  Transformed late = fuse_at(std::move(kernel), groups, Place::OfLast);
  return is_legal(late.kernel) ? late : early;
}

}  // namespace floe
