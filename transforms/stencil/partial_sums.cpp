#include "transforms/stencil/partial_sums.h"

#include <algorithm>

#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "polyhedral/witness.h"
#include "transforms/affine/editing.h"
#include "transforms/stencil/gather.h"
#include "transforms/stencil/recognition.h"
#include "transforms/stencil/sharing.h"
#include "transforms/stencil/window.h"

namespace floe {
namespace {

/// Refuses if something in the row stores to a cell after a producer has read it, and before the statement
/// did.
void require_fresh_sums(const Kernel& kernel, const Placement& place, const Row& row,
                        const SharedSums& shared, bool is_fused) {
  const int depth = static_cast<int>(place.loops.size()) - 1;
  const auto check = [&](const Placement& writer, const Access& write, const Access& read, std::int64_t age) {
    const auto touching = write.writes ? conflicts(kernel, write, read) : std::nullopt;
    if (!touching) return;
    isl::map pairs = running_before(writer, place,
                                    touching->intersect_domain(writer.statement->domain)
                                        .intersect_range(place.statement->domain)
                                        .intersect_params(kernel.context),
                                    depth);
    if (is_fused && !pairs.is_empty()) {
      Statement early = *place.statement;
      early.transform.back() = row.earlier_value(age);
      pairs =
          running_before({&early, place.loops, place.position - 1}, writer, pairs.reverse(), depth).reverse();
    }
    if (pairs.is_empty()) return;
    const Dependence dependence{
        writer.statement->id, place.statement->id, write, read, DependenceKind::Flow, pairs};
    Illegal illegal = explain({&dependence, writer, place, pairs, depth}, "partial_sums");
    illegal.help = "a sum that is formed ahead of its use goes stale if the loop overwrites what it adds up";
    throw Refusal(illegal);
  };
  for (const Placement& writer : placements(kernel.body))
    for (const Access& write : writer.statement->accesses)
      for (const auto& [number, age] : shared.ages)
        if (shared_depth(writer, place) > depth) check(writer, write, place.statement->accesses[number], age);
}

void note_arrays(const Statement& statement, std::set<Array>& arrays) {
  for (const Access& access : statement.accesses) arrays.insert(access.array);
}

Statement installed(Kernel& kernel, const Gathered& gathered, std::set<Array>& changed) {
  for (const Statement& statement : gathered.replaced) note_arrays(statement, changed);
  for (const Statement& statement : gathered.inlined) note_arrays(statement, changed);
  kernel.has_reordered_sums = kernel.has_reordered_sums || !gathered.is_exact;
  return install(kernel, gathered);
}

/// The small loops may add up more than one sum, such as that of the weights. While any of them is left, the
/// loop around is not innermost, and nothing rotates along it.
void write_out_other_sums(Kernel& kernel, int loop, std::set<Array>& changed) {
  for (const Placement& place : placements(kernel.body)) {
    if (!std::ranges::contains(place.loops, loop, &Loop::id)) continue;
    const int depth = grid_depth(place);
    if (depth == std::ssize(place.loops) || place.loops[depth - 1]->id != loop) continue;
    if (const auto other = try_to_gather(kernel, place); other && other->is_exact) {
      std::ignore = installed(kernel, *other, changed);
      return write_out_other_sums(kernel, loop, changed);
    }
  }
}

class Rewriter {
 public:
  Rewriter(Kernel kernel, SumForm form, int vector_bytes)
      : result_{std::move(kernel), {{}}}, form_(form), vector_bytes_(vector_bytes) {}

  /// Does nothing if the piece has no sum.
  void rewrite(const Statement& piece) {
    Kernel kernel = result_.kernel;
    const auto named = find_piece(kernel, piece);
    if (!named) return;
    const Gathered gathered = gather(kernel, *named);
    std::set<Array> changed;
    const Statement statement = installed(kernel, gathered, changed);
    write_out_other_sums(kernel, gathered.loop, changed);
    const auto found = find_piece(kernel, statement);
    if (!found) return;
    const Placement& place = *found;
    const Loop& loop = *place.loops.back();
    // Threads cannot divide a row that passes sums along.
    for (int outer = 0; outer + 1 < std::ssize(place.loops); ++outer) {
      int& collapse = find_loop(kernel, place.loops[outer]->id).marks.collapse;
      collapse = std::min(collapse, static_cast<int>(place.loops.size()) - 1 - outer);
    }
    const bool is_fused = form_ == SumForm::Registers ||
                          (form_ == SumForm::Any && !loop.marks.parallel && !loop.marks.is_dealt);
    const auto row = Row::of(statement, place.loops);
    const auto shared = share_sums(kernel, statement, loop, row, is_fused ? vector_bytes_ : 0);
    if (!shared) return;
    if (row) require_fresh_sums(kernel, place, *row, *shared, is_fused);
    kernel.has_reordered_sums = kernel.has_reordered_sums || shared->is_inexact;
    result_.loops.front().push_back(gathered.loop);
    put_in_place(kernel, gathered.loop, *shared, is_fused);
    for (const Statement& producer : shared->producers) note_arrays(producer, changed);
    changed_.merge(changed);
    result_.kernel = std::move(kernel);
  }

  [[nodiscard]] bool has_found_sums() const { return !changed_.empty(); }

  Transformed finish() {
    refresh_strides(result_.kernel);
    derive_dependences(result_.kernel, {changed_.begin(), changed_.end()});
    result_.loops.front() = pieces_of(result_.kernel, result_.loops.front());
    return std::move(result_);
  }

 private:
  /// In a loop of their own, the producers answer to the statement's names too, so that `S0.x` means both
  /// loops.
  void put_in_place(Kernel& kernel, int loop, const SharedSums& shared, bool is_fused) {
    if (!is_fused && !shared.producers.empty()) {
      Loop ahead = without_body(find_loop(kernel, loop));
      make_piece(kernel, ahead);
      Nodes both{ahead, find_loop(kernel, loop)};
      replace_loop(kernel, loop, std::move(both));
      add_producers(kernel, find_loop(kernel, ahead.id).body, 0, shared, shared.statement.names);
    }
    Nodes& body = find_loop(kernel, loop).body;
    const auto own = std::ranges::find_if(body, [&](const Node& node) {
      return node.statement() && is_same_piece(*node.statement(), shared.statement);
    });
    *own = shared.statement;
    if (is_fused) add_producers(kernel, body, own - body.begin(), shared, {});
  }

  void add_producers(Kernel& kernel, Nodes& body, std::ptrdiff_t position, const SharedSums& shared,
                     const std::vector<std::string>& aliases) {
    for (Statement producer : shared.producers) {
      const std::vector<std::string>& names = shared.statement.names;
      producer.id = kernel.new_id();
      producer.names = aliases;
      producer.names.insert(producer.names.begin(),
                            unused_name(kernel, (names.empty() ? "partial" : names.front()) + "_sums"));
      result_.statements.push_back(producer.id);
      body.insert(body.begin() + position++, std::move(producer));
    }
  }

  Transformed result_;
  SumForm form_;
  int vector_bytes_;
  std::set<Array> changed_;
};

}  // namespace

Transformed partial_sums(Kernel kernel, int statement, SumForm form, int vector_bytes) {
  const std::vector<Statement> pieces = interior_pieces(kernel, statement);
  Rewriter rewriter(std::move(kernel), form, vector_bytes);
  for (const Statement& piece : pieces) rewriter.rewrite(piece);
  if (rewriter.has_found_sums()) return rewriter.finish();
  Refusal refusal(label_of(pieces.front()) + " has no sum to rearrange");
  refusal.notes.push_back(
      {pieces.front().location, "no sum here has three terms or more that are an element times a weight"});
  refusal.help =
      "a function of an element, such as a comparison, needs a stage of its own; "
      "a loop over weights needs constant bounds";
  throw Refusal(refusal);
}

}  // namespace floe
