#include "transforms/storage/datacopy.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "ast/print.h"
#include "polyhedral/dependences.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/liveness.h"
#include "polyhedral/storage.h"
#include "transforms/notation.h"
#include "transforms/storage/references.h"

namespace floe {
namespace {

[[noreturn]] void refuse_copy(const References& copied, const Access& access, const std::string& reason) {
  Refusal refusal(copied.array->name + " cannot be copied");
  refusal.notes.push_back({access.location, access.text + " " + reason});
  throw Refusal(refusal);
}

/// An access that stays on the original must not meet, within one iteration, one that moves to the copy.
void require_separate(const Kernel& kernel, const References& copied, const Placement& place,
                      const Access& moved, const std::vector<Placement>& inside, int depth) {
  for (const Placement& other : inside) {
    for (const Access& staying : other.statement->accesses) {
      const bool matters = !copied.includes(staying) && (moved.writes || staying.writes);
      const auto pairs = matters ? conflicts(kernel, moved, staying) : std::nullopt;
      if (!pairs) continue;
      const isl::map real =
          pairs->intersect_domain(place.statement->domain).intersect_range(other.statement->domain);
      if (!in_same_iteration(place, other, real, depth).intersect_params(kernel.context).is_empty())
        refuse_copy(
            copied, staying,
            fmt::format("may touch an element in the same iteration as {}, and would not see the copy",
                        moved.text));
    }
  }
}

void require_copyable(const Kernel& kernel, const References& copied, const Loop& loop, int depth) {
  const std::vector<Placement> inside = placements(loop.body);
  for (const Placement& place : inside) {
    for (const Access& access : place.statement->accesses) {
      if (!copied.includes(access)) continue;
      if (!access.is_affine) refuse_copy(copied, access, "may touch elements that are not known in advance");
      if ((!access.reads && !access.writes) || copied.array->element->type->is_volatile)
        refuse_copy(copied, access, "needs the array itself");
      Access judged = access;
      judged.is_certain = access.is_certain && std::ranges::none_of(place.loops, &Loop::depends_on_data);
      // An inspector's arrays have whole items, so only a ragged range of them may run past their end.
      const bool is_laid_out =
          copied.array->kind == ArrayKind::Inspected && std::ranges::none_of(place.loops, &Loop::is_ragged);
      if (!is_laid_out && !touches_existing_cells(kernel, *place.statement, judged))
        refuse_copy(copied, access, "is only reached for some data, so its elements need not exist");
      require_separate(kernel, copied, place, access, inside, depth);
    }
  }
}

/// Whether the access gives its cell a value in any case, in each iteration of the first `depth` loops.
bool overwrites(const Placement& place, const Access& access, int depth) {
  return access.surely_writes && !access.reads &&
         std::ranges::none_of(place.loops | std::views::drop(depth), &Loop::depends_on_data) &&
         std::ranges::none_of(place.statement->guards, &Guard::is_test);
}

/// The access's cells, without the instances that find theirs overwritten earlier in the iteration.
isl::map exposed_cells(const Placement& place, const Access& access, const std::vector<Placement>& inside,
                       int depth, const References& copied) {
  isl::map cells = access.cells.intersect_domain(place.statement->domain);
  for (const Placement& other : inside) {
    for (const Access& write : other.statement->accesses) {
      if (!copied.includes(write) || !overwrites(other, write, depth)) continue;
      const isl::map same_cell =
          write.cells.intersect_domain(other.statement->domain).apply_range(cells.reverse());
      cells = cells.intersect_domain(
          cells.domain().subtract(running_before(other, place, same_cell, depth).range()));
    }
  }
  return cells;
}

/// The cells whose values the copy must start out with: those that are read, or perhaps written and so copied
/// back, before they are overwritten.
isl::map cells_to_fill(const Kernel& kernel, int loop, int depth, const References& copied) {
  const std::vector<Placement> inside = placements_in(kernel, loop);
  isl::map needed = footprint({}, depth, copied.array);
  for (const Placement& place : inside)
    for (const Access& access : place.statement->accesses)
      if (copied.includes(access) && !overwrites(place, access, depth))
        needed = needed.unite(loop_values(*place.statement, depth)
                                  .reverse()
                                  .apply_range(exposed_cells(place, access, inside, depth, copied)));
  return needed.coalesce();
}

/// Whether the launch around the loop writes to the array.
bool is_written_beside(const Kernel& kernel, int loop, const Array& array) {
  const LoopPath path = path_to(kernel, loop);
  return !footprint(path[launch_depth(path)]->body, 0, array, [](const Access& access) {
            return access.writes;
          }).is_empty();
}

/// What the copies of a command's pieces have made: loops by level, and the statement, for each direction.
struct Made {
  std::vector<Selection> loops;
  std::vector<int> statements;

  void add(Node& nest) {
    Node* node = &nest;
    for (std::size_t level = 0; node->loop(); ++level, node = &node->loop()->body.front()) {
      if (loops.size() == level)
        loops.emplace_back();
      else
        node->loop()->family = loops[level].front();
      loops[level].push_back(node->loop()->id);
    }
    statements.push_back(node->statement()->id);
  }
};

struct Copier {
  Kernel kernel;
  Made in = {};
  Made out = {};

  void copy(int loop, const References& copied, const CopyOptions& options) {
    const int depth = depth_of(kernel, loop) + 1;
    const Nodes body = find_loop(kernel, loop).body;
    require_copyable(kernel, copied, find_loop(kernel, loop), depth);
    const auto is_copied = [&](const Access& access) { return copied.includes(access); };
    const isl::map cells = footprint(body, depth, copied.array, is_copied);
    isl::map read = cells_to_fill(kernel, loop, depth, copied);
    if (options.fills_box && !is_written_beside(kernel, loop, copied.array))
      read = loosened(read).intersect_range(read.range().coalesce()).coalesce();
    const isl::map written = footprint(
        body, depth, copied.array, [&](const Access& access) { return is_copied(access) && access.writes; });
    const isl::map layout =
        options.layout.empty()
            ? compact_layout(options.fills_box ? outline_of(simplified(cells.unite(read))) : cells)
            : chosen_layout(copied.array, options.layout, cells.range());
    const Buffer buffer =
        make_buffer(kernel, loop, copied.array, unused_name(kernel, options.name), layout, options.padding);
    redirect(find_loop(kernel, loop).body, buffer, is_copied);
    if (!read.is_empty()) {
      Node nest = transfer_nest(kernel, buffer, read, Transfer::In);
      in.add(nest);
      Nodes& nodes = find_loop(kernel, loop).body;
      nodes.insert(nodes.begin(), std::move(nest));
    }
    if (!written.is_empty()) {
      Node nest = transfer_nest(kernel, buffer, written, Transfer::Out);
      out.add(nest);
      find_loop(kernel, loop).body.push_back(std::move(nest));
    }
    derive_dependences(kernel, {copied.array, buffer.array});
  }

  /// A layout speaks of the subscripts that the user sees, not of those that tell a temporary's copies apart.
  [[nodiscard]] isl::map chosen_layout(const Array& array, const std::string& text,
                                       const isl::set& cells) const {
    if (array->expanded_rank > 0)
      throw Refusal("a layout can only be given for one of the program's own arrays");
    return read_one_to_one_map(kernel, text, cells);
  }

  Transformed result() && {
    in.loops.append_range(out.loops);
    in.statements.append_range(out.statements);
    return {std::move(kernel), std::move(in.loops), std::move(in.statements)};
  }
};

/// The chosen references that touch a single element in each iteration of the loop.
std::vector<References> fixed_references(const Loop& loop, int depth, const References& chosen) {
  std::vector<References> fixed;
  std::set<std::string> seen;
  for_each_statement(loop.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses) {
      if (!chosen.includes(access) || !seen.insert(access.text).second) continue;
      References one{chosen.array, access.text};
      std::erase(one.text, ' ');
      if (footprint(loop.body, depth, one.array, [&](const Access& other) {
            return one.includes(other);
          }).is_single_valued())
        fixed.push_back(one);
    }
  });
  return fixed;
}

}  // namespace

Transformed datacopy(Kernel kernel, const std::string& what, const Selection& loop,
                     const CopyOptions& options) {
  if (options.padding < 0 || options.padding > kLargestArgument)
    throw Refusal(fmt::format("pad must be from 0 to {}", kLargestArgument));
  if (!options.name.empty() && identifier_from(options.name) != options.name)
    throw Refusal(fmt::format("\"{}\" cannot name a copy: use a short C identifier", options.name));
  require_counted(kernel, loop);
  Copier copier{std::move(kernel)};
  for (const int id : loop) {
    const References copied = find_references(find_loop(copier.kernel, id), what);
    CopyOptions named = options;
    if (named.name.empty()) named.name = identifier_from(copied.array->name) + "_copy";
    copier.copy(id, copied, named);
  }
  return std::move(copier).result();
}

Transformed scalar_replace(Kernel kernel, const std::string& what, const Selection& loop) {
  require_counted(kernel, loop);
  Copier copier{std::move(kernel)};
  for (const int id : loop) {
    const Loop piece = find_loop(copier.kernel, id);
    const std::vector<References> fixed =
        fixed_references(piece, depth_of(copier.kernel, id) + 1, find_references(piece, what));
    if (fixed.empty()) {
      Refusal refusal(
          fmt::format("no reference to {} keeps to one element during an iteration of {}", what, piece.name));
      refusal.help = "name a loop further in, or use datacopy";
      throw Refusal(refusal);
    }
    for (const References& one : fixed) copier.copy(id, one, {.name = identifier_from(one.text)});
  }
  return std::move(copier).result();
}

}  // namespace floe
