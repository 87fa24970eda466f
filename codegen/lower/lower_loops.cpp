#include "codegen/lower/lower_loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/alignment.h"
#include "codegen/lower/copies.h"
#include "codegen/lower/fold_constants.h"
#include "codegen/lower/moves.h"
#include "codegen/lower/prefetch.h"
#include "codegen/lower/rerun.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/streams.h"
#include "codegen/lower/strip_code.h"
#include "codegen/lower/trips.h"

namespace floe::lower {
namespace {

/// Beyond this, C compilers take far longer than the code could ever save.
constexpr std::int64_t kMostStatements = 20'000;

std::int64_t size_of(const Stmt& stmt) {
  std::int64_t size = 0;
  visit_stmts(stmt, [&](const Stmt& part) { size += part->kind == StmtKind::Block ? 0 : 1; });
  return size;
}

bool has_marks_to_lower(const Stmt& stmt) {
  const LoopMarks& marks = stmt->marks;
  return stmt->kind == StmtKind::Range && (marks.unroll > 1 || marks.lanes > 1 || !marks.prefetches.empty());
}

bool is_lockstep_proved(const Stmt& loop) { return std::abs(loop->step) <= loop->marks.stride; }

Shape widest_shape(const Stmt& loop) {
  const LoopMarks& marks = loop->marks;
  if (!std::has_single_bit(static_cast<unsigned>(marks.lanes)))
    throw Refusal(fmt::format("a vector cannot have {} lanes: that is not a power of two", marks.lanes),
                  loop->location);
  const auto is_static = [](const Variable& variable) { return variable->storage >= Storage::Static; };
  if (std::ranges::any_of(declared_in(loop), is_static)) return {};
  if (!is_lockstep_proved(loop)) return {1, marks.jam ? 1 : marks.unroll};
  return {marks.lanes, marks.unroll};
}

/// The shape, with no more copies than the iterations can fill. A short loop is unrolled in full.
Shape fitted(Shape shape, const Trips& trips) {
  if (trips.most < shape.lanes) return {};
  shape.copies = static_cast<int>(std::min<std::int64_t>(shape.copies, trips.most / shape.lanes));
  return shape;
}

/// OpenMP collapses only perfectly nested loops, and lowering may have put something between them.
Stmt with_possible_collapse(const Stmt& loop) {
  if (loop->kind != StmtKind::Range || loop->marks.collapse == 1) return loop;
  int depth = 1;
  Variables counters{loop->variable};
  for (Stmt outer = loop; depth < loop->marks.collapse; ++depth) {
    const std::vector<Stmt>& inside = outer->children[0]->children;
    if (inside.size() != 1 || inside[0]->kind != StmtKind::Range) break;
    outer = inside[0];
    if (mentions_any(outer->value, counters) || mentions_any(outer->limit, counters)) break;
    counters.insert(outer->variable);
  }
  return edited(loop, [&](StmtNode& node) { node.marks.collapse = depth; });
}

/// The body of a loop that makes one trip.
Stmt single_trip(const Stmt& loop, const Stmt& body, const Expr& first) {
  if (!contains(first, [](const Expr& part) { return part->kind == ExprKind::Call; }))
    return copy_at(body, loop->variable, first);
  const Variable counter = make_constant(loop->variable->name, index_type());
  return block({declare(counter, first), copy_at(body, loop->variable, reference(counter))});
}

/// The loop, for the few iterations that its strips leave. If it has no loops inside, moving its loads
/// would only make the code longer.
Stmt leftover(const Stmt& loop) {
  const Stmt plain = edited(loop, [](StmtNode& node) { node.marks = {.jam = node.marks.jam}; });
  if (contains_range(loop->children[0])) return plain;
  const auto unsteady = [](const Expr& part) {
    if (part->facts.steady_loop == 0) return part;
    ExprNode node = *part;
    node.facts.steady_loop = 0;
    return make_expr(std::move(node));
  };
  return map_exprs(plain, [&](const Expr& expr) { return rewrite(expr, unsteady); });
}

/// The bound itself if it is short, or else a constant that is declared in `code`.
Expr named_bound(const Stmt& loop, const std::string& suffix, const Expr& bound, std::vector<Stmt>& code) {
  if (!contains(bound, [](const Expr& part) { return part->callee || part->text == "%"; })) return bound;
  code.push_back(declare(make_constant(loop->variable->name + suffix, index_type()), bound));
  return reference(code.back()->variable);
}

/// With whole cache lines in each strip, if it has streamed stores.
Shape streaming(const Stmt& loop, Shape shape) {
  const Stmt store = streamed_store(loop);
  if (!store || !is_lane_type(store->value->type)) return shape;
  const Type vector = vector_of(store->value->type, shape.lanes);
  const int per_line = static_cast<int>(std::max<std::int64_t>(kLineBytes / vector->bytes, 1));
  // More copies in lockstep than the recipe asked for have not been proved legal.
  if (!can_stream(vector) || (loop->marks.jam && shape.copies % per_line != 0)) return shape;
  shape.copies = (shape.copies + per_line - 1) / per_line * per_line;
  shape.is_streaming = true;
  return shape;
}

/// How many iterations before `first` the cell is on a boundary.
Expr misalignment(const Stmt& loop, const Shape& shape, const Expr& cell, const Expr& first) {
  return lanes_past_boundary(substitute_index(cell, loop->variable, first), integer(shape.alignment(cell)));
}

class Lowerer {
 public:
  explicit Lowerer(const Stmt& code)
      : contested_(involves_threads(code) ? Writes(code).roots : Variables()) {}

  Stmt lower(const Stmt& stmt) {
    if (has_marks_to_lower(stmt)) return lower_marked(stmt);
    if (outermost_ && stmt->kind != StmtKind::Block) ++size_;
    std::vector<Stmt> children = stmt->children;
    if (stmt->kind == StmtKind::Range) around_.push_back(stmt);
    for (Stmt& child : children) child = lower(child);
    if (stmt->kind == StmtKind::Range) around_.pop_back();
    return with_possible_collapse(with_children(stmt, std::move(children)));
  }

 private:
  Stmt lower_marked(const Stmt& loop) {
    const bool is_outermost = !outermost_;
    if (is_outermost) outermost_ = loop;
    const Stmt result = block({whole_loop(loop)});
    if (is_outermost) outermost_ = nullptr;
    return is_outermost ? with_constants_folded(result) : result;
  }

  Stmt whole_loop(const Stmt& loop) {
    const Trips trips = Trips::of(loop);
    Shape shape = widest_shape(loop);
    if (shape.lanes == 1 || loop->step != 1 || trips.most <= 2 * shape.width())
      return strips(loop, trips, shape);
    const Expr cell = cell_to_align(loop);
    if (cell) shape = streaming(loop, shape);
    const bool is_ragged = cell || !trips.is_multiple_of(shape.lanes);
    if (is_ragged && !loop->marks.parallel && can_run_again(loop)) return overlapping(loop, shape, cell);
    return cell ? peeled(loop, shape, cell) : strips(loop, trips, shape);
  }

  /// Scalar iterations up to a boundary of `cell`, then strips.
  Stmt peeled(const Stmt& loop, const Shape& shape, const Expr& cell) {
    const Trips trips = Trips::of(loop);
    const Expr unit = integer(shape.alignment(cell));
    const Expr head =
        index_binary("%", index_subtract(unit, misalignment(loop, shape, cell, trips.first)), unit);
    Expr boundary = index_min(index_add(trips.first, head), trips.limit);
    if (const Expr runs = trips.at_least(1)) boundary = conditional(runs, boundary, trips.first);
    std::vector<Stmt> code;
    const Expr start = named_bound(loop, "_aligned", boundary, code);
    code.push_back(strips(leftover(loop), {trips.first, start, 1, unit->value - 1}, {}));
    code.push_back(strips(loop, {start, trips.limit, 1, trips.most}, shape));
    return block(code);
  }

  /// Vectors alone, of which those at the ends move inwards until they fit and so repeat some iterations.
  /// Only a loop that is too short for that runs as scalars.
  Stmt overlapping(const Stmt& loop, const Shape& shape, const Expr& cell) {
    std::vector<Stmt> code;
    const Expr first = named_bound(loop, "_start", loop->value, code);
    const Expr limit = named_bound(loop, "_end", loop->limit, code);
    const Trips trips{first, limit, 1, Trips::of(loop).most};
    const Expr least = cell ? first : nullptr;
    Expr start = cell ? index_subtract(first, misalignment(loop, shape, cell, first)) : first;
    // Single vectors repeat less than whole strips would, but cannot stream.
    const bool ends_singly = shape.copies > 1 && !shape.is_streaming;
    const Shape last = ends_singly ? shape.narrower() : shape;
    std::vector<Stmt> vectors;
    if (ends_singly) {
      start = named_bound(loop, "_aligned", start, vectors);
      const Expr length = index_subtract(trips.end_of_strips(shape.width()), first);
      const Expr end = named_bound(loop, "_single", index_add(start, length), vectors);
      vectors.push_back(clamped(loop, shape, {start, end}, least, nullptr));
      start = end;
    }
    vectors.push_back(clamped(ends_singly ? leftover(loop) : loop, last, {start, limit}, least,
                              index_add(limit, -last.width())));
    const Expr fits = trips.at_least(last.width());
    code.push_back(
        fits ? if_then(fits, block(vectors), strips(leftover(loop), trips.fewer_than(last.width()), {}))
             : block(vectors));
    return block(code);
  }

  /// Strips that start no earlier than `least` and no later than `greatest`, either of which may be null. A
  /// strip that has to move is a stretch by itself, so that those between follow each other without a test.
  Stmt clamped(const Stmt& loop, Shape shape, const Trips& trips, const Expr& least, const Expr& greatest) {
    make_room(size_of(loop) * shape.copies);
    const StripCode code = strip_code(loop, shape, contested_);
    if (!least && !greatest) return repeatedly(loop, code, trips, shape);
    const std::string& name = loop->variable->name;
    const Expr next = reference(make_variable(name + "_next", index_type()));
    const Expr first = reference(make_constant(name + "_first", index_type()));
    const Expr count = reference(make_constant(name + "_count", index_type()));
    Expr start = least ? index_max(next, least) : next;
    if (greatest) start = index_min(start, greatest);
    const Expr width = integer(shape.width());
    const Expr whole = index_multiply(width, index_binary("/", index_subtract(trips.limit, next), width));
    shape.shift = index_subtract(next, first);
    const Stmt stretch = repeatedly(loop, code, {first, index_add(first, count), 1, INT64_MAX, true}, shape);
    return make_stmt(
        {.kind = StmtKind::For,
         .condition = index_binary("<", next, trips.limit),
         .init = declare(next->variable, trips.first),
         .children = {block({declare(first->variable, start),
                             declare(count->variable, conditional(binary("==", first, next), whole, width)),
                             stretch, evaluate(assign("+=", next, count))})}});
  }

  void make_room(std::int64_t statements) const {
    if (size_ + statements <= kMostStatements) return;
    Refusal refusal(fmt::format("unrolling would produce more than {} statements", kMostStatements),
                    outermost_->location);
    refusal.help = "use smaller unroll factors, or unroll fewer loops of this nest";
    throw refusal;
  }

  /// Runs the trips in strips of this shape, and what is left in narrower ones.
  Stmt strips(const Stmt& loop, const Trips& trips, Shape shape) {
    if (trips.most == 0) return nullptr;
    shape = fitted(shape, trips);
    const std::int64_t width = shape.width();
    make_room(size_of(loop) * shape.copies);
    const StripCode code = strip_code(loop, shape, contested_);
    const auto rest = [&](const Trips& left) { return strips(leftover(loop), left, shape.narrower()); };

    const bool is_once = trips.most < 2 * width && !loop->marks.parallel;
    if (is_once && trips.most == width) {
      const Expr fits = trips.at_least(width);
      const Stmt whole = once(loop, code, trips.first, shape);
      return fits ? derived(loop, if_then(fits, whole, rest(trips.fewer_than(width)))) : whole;
    }
    if (trips.is_multiple_of(width) && !is_once) return repeatedly(loop, code, trips, shape);

    Expr tail = trips.end_of_strips(width);
    Stmt tail_declaration;
    if (!trips.count()) {
      const Variable variable = make_constant(
          loop->variable->name + (shape.narrower().lanes > 1 ? "_single" : "_tail"), index_type());
      tail_declaration = declare(variable, tail);
      tail = reference(variable);
    }
    Stmt main = is_once ? once(loop, code, trips.first, shape)
                        : repeatedly(loop, code, {trips.first, tail, trips.step}, shape);
    if (const Expr fits = trips.at_least(width); is_once && fits) main = derived(loop, if_then(fits, main));
    const std::int64_t left = trips.count() ? *trips.count() % width : width - 1;
    return block({tail_declaration, main, rest({tail, trips.limit, trips.step, left})});
  }

  Stmt once(const Stmt& loop, const StripCode& code, const Expr& first, Shape shape) {
    shape.is_streaming = false;
    // Prefetches need the counter; without them, inner loops gain from knowing its value.
    const Stmt body = loop->marks.prefetches.empty()
                          ? lower(single_trip(loop, code.body, first))
                          : single_trip(loop, lower_body(loop, code.body, shape), first);
    return block({code.start, body, code.finish});
  }

  Stmt repeatedly(const Stmt& loop, const StripCode& code, const Trips& trips, const Shape& shape) {
    const LoopMarks& marks = loop->marks;
    const Stmt main = with_possible_collapse(edited(loop, [&](StmtNode& node) {
      node.value = trips.first;
      node.limit = trips.limit;
      node.step = trips.step * shape.width();
      node.children = {lower_body(loop, code.body, shape)};
      node.marks = {.parallel = marks.parallel,
                    .schedule = marks.schedule,
                    .collapse = marks.collapse,
                    .is_entered = trips.is_entered};
    }));
    if (code.finish->children.empty()) return main;
    // The target of an update need not exist, or have a value, unless the loop runs.
    const auto if_run = [runs = trips.at_least(1)](const Stmt& stmt) {
      return runs ? if_then(runs, stmt) : stmt;
    };
    if (marks.parallel) return block({code.start, main, section(Role::EveryThread, if_run(code.finish))});
    return if_run(block({code.start, main, code.finish}));
  }

  Stmt lower_body(const Stmt& loop, const Stmt& body, const Shape& shape) {
    around_.push_back(edited(loop, [&](StmtNode& node) { node.step *= shape.width(); }));
    const Stmt lowered = lower(body);
    around_.pop_back();
    const Stmt hints = prefetches(loop, lowered, around_, shape.width());
    if (!shape.is_streaming) return block({hints, lowered});
    const Strip strip{loop->variable, 1, static_cast<int>(shape.width())};
    return block({hints, with_lines_streamed(lowered, strip, shape.shift ? shape.shift : integer(0))});
  }

  static Stmt derived(const Stmt& loop, const Stmt& stmt) {
    return edited(stmt, [&](StmtNode& node) {
      node.comment = loop->comment;
      node.location = loop->location;
    });
  }

  Variables contested_;
  Stmt outermost_;            ///< The marked loop that is being lowered.
  std::vector<Stmt> around_;  ///< The Ranges around it, with the steps that they will have.
  std::int64_t size_ = 0;
};

}  // namespace
}  // namespace floe::lower

namespace floe {

Stmt lower_loops(const Stmt& code) {
  const Stmt versions = lower::with_versions_for_the_cache(lower::with_addresses_noted(code));
  return lower::with_streams_fenced(block({lower::Lowerer(code).lower(versions)}));
}

}  // namespace floe
