#include "polyhedral/legality.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <tuple>

#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/grid.h"
#include "polyhedral/isl.h"
#include "polyhedral/witness.h"

namespace floe {
namespace {

/// Iterations less than this far apart may run in lockstep.
std::int64_t strip_width(const Loop& loop) {
  const LoopMarks& marks = loop.marks;
  const std::int64_t iterations = std::int64_t{marks.lanes} * (is_jammed(loop) ? marks.unroll : 1);
  return (iterations - 1) * marks.stride + 1;
}

bool is_shared_among_threads(const LoopPath& loops, int depth) {
  if (is_mapped(*loops[depth])) return true;
  for (int outer = 0; outer <= depth; ++outer)
    if (loops[outer]->marks.parallel && depth < outer + loops[outer]->marks.collapse) return true;
  return false;
}

/// Lanes of one assignment all read before any writes.
bool reads_before_it_writes(const Statement& statement) {
  int stores = 0;
  visit_exprs(statement.body, [&](const Expr& expr) { stores += is_store(expr) ? 1 : 0; });
  return statement.body->kind == StmtKind::Expression && is_store(statement.body->value) && stores == 1;
}

/// Of the pairs that no loop has settled, those that the statements' order breaks.
isl::set broken_by_statement_order(const Dependence& dependence, const Placement& a, const Placement& b,
                                   isl::set pairs) {
  const int shared = shared_depth(a, b);
  const bool is_self = a.position == b.position;
  if (a.position < b.position ||
      (is_self && dependence.kind == DependenceKind::Anti && reads_before_it_writes(*a.statement)))
    return isl::set::empty(pairs.space());
  // Jammed copies of one statement, or of a whole innermost body, follow each other in order.
  if (!is_self && (shared == 0 || has_inner_loops(*a.loops[shared - 1]))) return pairs;
  for (int depth = 0; depth < shared; ++depth)
    if (is_jammed(*a.loops[depth]) && a.loops[depth]->marks.lanes == 1)
      pairs = pairs.intersect(lead_at(a, b, depth).eq_set(constant_function(rank_of(pairs), 0)));
  return pairs;
}

/// The second's value of one loop less the first's of another, on the tuples (first, second).
isl::pw_aff gap_between(const Statement& source, int source_depth, const Statement& sink, int sink_depth) {
  const isl::pw_aff first = extended(source.transform[source_depth], rank_of(sink.domain));
  const isl::pw_aff second = isl::manage(
      isl_pw_aff_insert_dims(sink.transform[sink_depth].copy(), isl_dim_in, 0, rank_of(source.domain)));
  // Subtracting piecewise functions simplifies each piece, at a cost that plain ones need not pay.
  return first.isa_aff() && second.isa_aff() && first.space().is_equal(second.space())
             ? isl::pw_aff(second.as_aff().sub(first.as_aff()))
             : second.sub(first);
}

/// A union of convex parts. Intersecting them one by one spares the normal form that isl computes of a whole
/// set at each intersection, which is most of the cost here.
class Parts {
 public:
  /// Operations on convex parts do not align parameters, so `parameters` must have all that will be met.
  Parts(const isl::set& set, const isl::space& parameters) : space_(set.space()) {
    const isl::set aligned = isl::manage(isl_set_align_params(set.copy(), parameters.copy()));
    space_ = aligned.space();
    aligned.foreach_basic_set([&](const isl::basic_set& part) { parts_.push_back(part); });
  }

  [[nodiscard]] const isl::space& space() const { return space_; }
  [[nodiscard]] bool is_plainly_empty() const { return parts_.empty(); }

  /// Those of the points where `sign * value + offset >= 0`, or `= 0`.
  [[nodiscard]] Parts where(const isl::pw_aff& value, int sign, std::int64_t offset,
                            bool is_equality = false) const {
    Parts result = *this;
    result.parts_.clear();
    isl::manage(isl_pw_aff_align_params(value.copy(), space_.copy()))
        .foreach_piece([&](const isl::set& domain, const isl::multi_aff& piece) {
          const isl::aff bound = piece.at(0).scale(sign).add_constant(offset);
          const isl::basic_set holds =
              isl::manage(is_equality ? isl_aff_zero_basic_set(bound.copy())
                                      : isl_aff_neg_basic_set(bound.add_constant(1).neg().release()));
          domain.foreach_basic_set([&](const isl::basic_set& own) {
            for (const isl::basic_set& part : parts_) result.add(part.intersect(holds.intersect(own)));
          });
        });
    return result;
  }

  [[nodiscard]] isl::set as_set() const {
    isl::set all = isl::set::empty(space_);
    for (const isl::basic_set& part : parts_)
      if (!part.is_empty()) all = all.unite(part);
    return all;
  }

 private:
  void add(const isl::basic_set& part) {
    if (isl_basic_set_plain_is_empty(part.get()) != isl_bool_true) parts_.push_back(part);
  }

  isl::space space_;
  std::vector<isl::basic_set> parts_;
};

/// Of pairs within one launch, those that are not surely in one block. No barrier can order them.
isl::set across_blocks(const Placement& a, const Placement& b, const Parts& pairs) {
  isl::set apart = isl::set::empty(pairs.space());
  for (const int axis : {0, 1, 2}) {
    const int first = depth_of_axis(a.loops, GridLevel::Block, axis);
    const int second = depth_of_axis(b.loops, GridLevel::Block, axis);
    if ((first < 0) != (second < 0)) return pairs.as_set();
    if (first < 0) continue;
    const isl::pw_aff lead = gap_between(*a.statement, first, *b.statement, second);
    apart = apart.unite(pairs.where(lead, 1, -1).as_set()).unite(pairs.where(lead, -1, -1).as_set());
  }
  return apart;
}

/// The loops before `first_depth` are known to break nothing. Returns false once `report` has.
bool check_pairs(const Dependence& dependence, const Placement& a, const Placement& b, const isl::set& pairs,
                 int first_depth, const std::function<bool(const Violation&)>& report) {
  const auto goes_on_after = [&](const isl::set& broken, int depth, bool is_race) {
    return broken.is_empty() ||
           report({&dependence, a, b, as_relation(broken, rank_of(a.statement->domain)), depth, is_race});
  };
  const int shared = shared_depth(a, b);
  isl::space parameters = pairs.space().params();
  for (const Placement* place : {&a, &b})
    for (const isl::pw_aff& value : place->statement->transform)
      parameters = isl::manage(isl_space_align_params(parameters.release(), value.space().release()));
  Parts unsettled(pairs, parameters);
  for (int depth = 0; depth < shared && !unsettled.is_plainly_empty(); ++depth) {
    const isl::pw_aff lead = lead_at(a, b, depth);
    if (depth >= first_depth && !goes_on_after(unsettled.where(lead, -1, -1).as_set(), depth, false))
      return false;
    if (depth >= first_depth && is_shared_among_threads(a.loops, depth) &&
        !goes_on_after(unsettled.where(lead, 1, -1).as_set(), depth, true))
      return false;
    if (depth == launch_depth(a.loops) && !goes_on_after(across_blocks(a, b, unsettled), depth, true))
      return false;
    const std::int64_t width = strip_width(*a.loops[depth]);
    unsettled = width == 1 ? unsettled.where(lead, 1, 0, true)
                           : unsettled.where(lead, 1, 0).where(lead, -1, width - 1);
  }
  if (a.position < b.position) return true;
  return goes_on_after(broken_by_statement_order(dependence, a, b, unsettled.as_set()), shared, false);
}

template <typename Object>
bool is_same_object(const Object& x, const Object& y) {
  return x.get() == y.get();
}

/// The number of loops, from the outermost, that run the statement's instances in the same way in both
/// places.
int depth_placed_alike(const Placement& a, const Placement& b) {
  const auto facts = [](const Loop& loop) {
    return std::tuple(loop.id, loop.is_descending, loop.marks.parallel, loop.marks.collapse, loop.marks.lanes,
                      strip_width(loop), has_inner_loops(loop));
  };
  std::size_t depth = 0;
  while (depth < std::min(a.loops.size(), b.loops.size()) &&
         facts(*a.loops[depth]) == facts(*b.loops[depth]) &&
         is_same_object(a.statement->transform[depth], b.statement->transform[depth]))
    ++depth;
  return static_cast<int>(depth);
}

/// No loop is that deep.
constexpr int kNothingToCheck = INT_MAX;

/// What was found to be kept in an earlier kernel, and so still is.
class AlreadyChecked {
 public:
  AlreadyChecked(const Kernel& kernel, const Kernel& before) : old_(placements(before.body)) {
    for (const auto& dependence : before.dependences)
      if (!is_reorderable(before, *dependence)) dependences_.insert(dependence.get());
    for (const Placement& place : placements(kernel.body)) {
      const auto same = std::ranges::find_if(old_, [&](const Placement& other) {
        return place.statement->id == other.statement->id &&
               is_same_object(place.statement->domain, other.statement->domain);
      });
      matches_.push_back(same == old_.end() ? Match{} : Match{&*same, depth_placed_alike(place, *same)});
    }
  }

  /// The depth from which the pair's order must be checked again.
  [[nodiscard]] int first_depth(const Dependence& dependence, const Placement& a, const Placement& b) const {
    const Match& first = matches_[a.position];
    const Match& second = matches_[b.position];
    if (!first.old || !second.old || !dependences_.contains(&dependence)) return 0;
    const int alike = std::min(first.depth, second.depth);
    const int shared = shared_depth(a, b);
    const bool is_unchanged = alike >= shared && shared == shared_depth(*first.old, *second.old) &&
                              (first.old->position <=> second.old->position) == (a.position <=> b.position);
    return is_unchanged ? kNothingToCheck : alike;
  }

 private:
  struct Match {
    const Placement* old = nullptr;
    int depth = 0;  ///< Down to which the statement is placed as it was.
  };

  std::vector<Placement> old_;
  std::set<const Dependence*> dependences_;
  std::vector<Match> matches_;
};

/// The depth from which to check a pair of pieces.
using FirstDepth = std::function<int(const Dependence&, const Placement&, const Placement&)>;
using PairFilter = std::function<bool(const Dependence&, const Placement&, const Placement&)>;

/// Calls `action` with each pair of pieces that the dependence joins and `is_wanted`.
void for_each_wanted_pair(
    const std::vector<Placement>& all, const Dependence& dependence, const PairFilter& is_wanted,
    const std::function<void(const Placement&, const Placement&, const isl::set&)>& action) {
  const auto pieces_of = [&](int id) {
    std::vector<const Placement*> pieces;
    for (const Placement& place : all)
      if (place.statement->id == id) pieces.push_back(&place);
    return pieces;
  };
  const std::vector<const Placement*> sources = pieces_of(dependence.source);
  const std::vector<const Placement*> sinks = pieces_of(dependence.sink);
  for (const Placement* a : sources) {
    for (const Placement* b : sinks) {
      if (!is_wanted(dependence, *a, *b)) continue;
      const isl::map from =
          sources.size() == 1 ? dependence.pairs : dependence.pairs.intersect_domain(a->statement->domain);
      action(*a, *b, as_tuples(sinks.size() == 1 ? from : from.intersect_range(b->statement->domain)));
    }
  }
}

void find_violations_among(const Kernel& kernel, const FirstDepth& first_depth,
                           const std::function<bool(const Violation&)>& report) {
  const std::vector<Placement> all = placements(kernel.body);
  const bool has_context = !is_universe(kernel.context);
  bool goes_on = true;
  const auto may_be_broken = [&](const Dependence& dependence, const Placement& a, const Placement& b) {
    return goes_on && (a.position >= b.position || shared_depth(a, b) > 0) &&
           first_depth(dependence, a, b) != kNothingToCheck;
  };
  for (const auto& dependence : kernel.dependences) {
    for_each_wanted_pair(
        all, *dependence, may_be_broken, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
          goes_on =
              check_pairs(*dependence, a, b, has_context ? pairs.intersect_params(kernel.context) : pairs,
                          first_depth(*dependence, a, b), report);
        });
  }
}

void check_collapse(const Loop& outer) {
  const Loop* loop = &outer;
  for (int joined = 1; joined < outer.marks.collapse; ++joined) {
    const bool is_plain = loop->marks.unroll == 1 && loop->marks.lanes == 1;
    loop = loop->body.size() == 1 ? loop->body.front().loop() : nullptr;
    if (!loop || loop->depends_on_data() || !is_plain)
      throw Refusal(
          fmt::format("collapse = {0} needs {0} perfectly nested loops from {1} inwards, of which only the "
                      "last may be unrolled or vectorised",
                      outer.marks.collapse, outer.name));
  }
}

/// Order alone is not enough for thread-local variables, or for calls that may use them.
void require_free_of_hidden_state(const Loop& loop) {
  for_each_statement(loop.body, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (access.array->kind == ArrayKind::Token && access.writes)
        throw Refusal(fmt::format("threads cannot take turns at loop {}: {} must stay on the calling thread",
                                  loop.name, access.text),
                      access.location);
  });
}

/// Threads of dealt loops wait between whole iterations of the loops around their steps.
void check_dealing(const LoopPath& path) {
  const Loop& loop = *path.back();
  const auto dealt = std::ranges::find_if(path, [](const Loop* outer) { return outer->marks.is_dealt; });
  if (dealt == path.end()) return;
  if (*dealt == &loop) require_free_of_hidden_state(loop);
  for (const Loop* other : path) {
    if (other->marks.parallel)
      throw Refusal(fmt::format("loop {} would be parallel, but threads already take turns at loop {}",
                                other->name, (*dealt)->name));
    if ((loop.marks.is_dealt || loop.marks.is_step) && runs_in_lockstep(*other))
      throw Refusal(
          fmt::format("loop {} cannot be vectorised or jammed: threads wait for each other at loop {}",
                      other->name, loop.name));
  }
}

void check_marks(const LoopPath& path) {
  const Loop& loop = *path.back();
  check_dealing(path);
  check_grid_marks(path);
  if (loop.marks.parallel) check_collapse(loop);
  for (const Loop* outer : path) {
    if (outer == &loop) break;
    if (outer->marks.lanes > 1 && loop.marks.lanes > 1)
      throw Refusal(
          fmt::format("loop {} would be vectorised inside the vectorised loop {}", loop.name, outer->name));
    if (!outer->marks.parallel || !loop.marks.parallel) continue;
    Refusal refusal(
        fmt::format("loop {} would be parallel inside the parallel loop {}", loop.name, outer->name));
    refusal.help =
        fmt::format("to share out both loops, write parallel(\"{}\", {{collapse = 2}})", outer->name);
    throw Refusal(refusal);
  }
}

}  // namespace

isl::pw_aff lead_at(const Placement& source, const Placement& sink, int depth) {
  const isl::pw_aff lead = gap_between(*source.statement, depth, *sink.statement, depth);
  return source.loops[depth]->is_descending ? lead.neg() : lead;
}

void for_each_dependent_pair(
    const std::vector<Placement>& all, const Dependence& dependence,
    const std::function<void(const Placement&, const Placement&, const isl::set&)>& action) {
  for_each_wanted_pair(all, dependence, [](const auto&...) { return true; }, action);
}

void find_violations(const Kernel& kernel, const std::function<bool(const Dependence&)>& chosen,
                     const std::function<bool(const Violation&)>& report) {
  find_violations_among(
      kernel,
      [&](const Dependence& dependence, const auto&...) { return chosen(dependence) ? 0 : kNothingToCheck; },
      report);
}

void check_legality(const Kernel& kernel, const std::string& command, const Kernel* before) {
  for_each_loop(kernel.body, check_marks);
  std::optional<AlreadyChecked> checked;
  if (before && !has_grid(kernel)) checked.emplace(kernel, *before);
  find_violations_among(
      kernel,
      [&](const Dependence& dependence, const Placement& a, const Placement& b) {
        if (is_reorderable(kernel, dependence)) return kNothingToCheck;
        return checked ? checked->first_depth(dependence, a, b) : 0;
      },
      [&](const Violation& violation) -> bool { throw explain(violation, command); });
}

bool can_be_parallel(const Kernel& kernel, int loop) {
  Kernel trial = kernel;
  Loop& marked = find_loop(trial, loop);
  if (marked.is_pinned) return false;
  marked.marks.parallel = true;
  trial.is_on_device = has_grid(kernel);
  edit_loops(trial.body, [](Loop& other) { other.marks.grid = {}; });
  const int depth = depth_of(trial, loop);
  const auto is_inside = [&](const Placement& place) { return std::ranges::contains(place.loops, &marked); };
  bool is_legal = true;
  find_violations_among(
      trial,
      [&](const Dependence& dependence, const Placement& a, const Placement& b) {
        return is_inside(a) && is_inside(b) && !is_reorderable(kernel, dependence) ? depth : kNothingToCheck;
      },
      [&](const Violation&) { return is_legal = false; });
  return is_legal;
}

}  // namespace floe
