#include "codegen/lower/strip_code.h"

#include "codegen/lower/copies.h"
#include "codegen/lower/lanes.h"
#include "codegen/lower/unroll.h"
#include "codegen/lower/vectorize.h"

namespace floe::lower {
namespace {

StripCode copies_of(const Stmt& loop, Stmt body, const Shape& shape, const Variables& contested) {
  std::vector<Substitution> renamings(shape.copies);
  std::vector<Stmt> starts;
  std::vector<Stmt> finishes;
  if (shape.lanes > 1) {
    const Strip lanes{loop->variable, loop->step, shape.lanes};
    const std::vector<Accumulator> accumulators = find_accumulators(body, lanes);
    body = vectorize(body, lanes, accumulators, contested);
    for (const Accumulator& accumulator : accumulators) {
      const Variable& vector = accumulator.vector;
      if (!mentions(body, vector)) continue;
      std::vector<Variable> copies;
      for (Substitution& renaming : renamings) {
        const std::string suffix = shape.copies > 1 ? "_" + std::to_string(copies.size()) : "";
        copies.push_back(make_variable(vector->name + suffix, vector->type));
        renaming[vector] = reference(copies.back());
        starts.push_back(start_accumulator(accumulator, copies.back()));
      }
      finishes.push_back(finish_accumulator(accumulator, copies));
    }
  }
  const Strip copies{loop->variable, loop->step * shape.lanes, shape.copies};
  body = unroll(body, copies, {.jam = loop->marks.jam, .is_vector_code = shape.lanes > 1}, renamings);
  return {block(starts), body, block(finishes)};
}

}  // namespace

/// Vectors that each cut their own triangles could not share the loop between those. So a body that is one
/// triangular loop is cut once, for the whole strip.
StripCode strip_code(const Stmt& loop, const Shape& shape, const Variables& contested) {
  const Stmt body = join_initialisers(loop->children[0]);
  const Stmt inner = body->children.size() == 1 ? body->children[0] : body;
  const bool moves = inner->kind == StmtKind::Range &&
                     (mentions(inner->value, loop->variable) || mentions(inner->limit, loop->variable));
  if (shape.lanes == 1 || shape.copies == 1 || !loop->marks.jam || !moves || !TriangleTest(body)(inner))
    return copies_of(loop, body, shape, contested);
  const Lanes whole(body, {loop->variable, loop->step, static_cast<int>(shape.width())}, contested);
  const Triangle triangle = cut_triangle(inner, whole.strip());
  const Stmt first =
      declare(make_constant(inner->variable->name + "_first", index_type()), triangle.common->value);
  const Stmt limit =
      declare(make_constant(inner->variable->name + "_end", index_type()), triangle.common->limit);
  const Stmt common = edited(triangle.common, [&](StmtNode& node) {
    node.value = reference(first->variable);
    node.limit = reference(limit->variable);
  });
  const auto alone = [&](const Stmt& edge) { return edge ? whole.each_lane(edge) : nullptr; };
  StripCode code = copies_of(loop, block({common}), shape, contested);
  code.body = block({triangle.cuts, first, limit, alone(triangle.before), code.body, alone(triangle.after)});
  return code;
}

}  // namespace floe::lower
