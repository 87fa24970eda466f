#include "codegen/lower/rotating_vectors.h"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/lower/copies.h"
#include "codegen/lower/macros.h"
#include "codegen/lower/moves.h"

namespace floe::lower {

Expr RotatingVectors::at(std::int64_t number) {
  Variable& variable = vectors_[number];
  if (!variable)
    variable = number < 0 ? make_variable(fmt::format("{}_back{}", stem_, -number), type_)
                          : make_constant(stem_ + "_now" + (number > 0 ? std::to_string(number) : ""), type_);
  return reference(variable);
}

Expr RotatingVectors::read(std::int64_t offset) {
  const std::int64_t lanes = lanes_of(type_);
  reach_ = std::max(reach_, -offset);
  const std::int64_t lane = (offset % lanes + lanes) % lanes;
  const std::int64_t low = (offset - lane) / lanes;
  return lane == 0 ? at(low) : shifted(at(low), at(low + 1), lane);
}

std::int64_t RotatingVectors::carried() const { return (reach_ + lanes_of(type_) - 1) / lanes_of(type_); }

Stmt RotatingVectors::advance(std::int64_t count) {
  std::vector<Stmt> moves;
  for (std::int64_t k = -carried(); k < 0; ++k) moves.push_back(evaluate(assign("=", at(k), at(k + count))));
  return block(moves);
}

bool may_rotate(const Stmt& loop) {
  const auto leaves = [](const Stmt& part) {
    return part->kind == StmtKind::Break || part->kind == StmtKind::Continue;
  };
  return loop->kind == StmtKind::Range && loop->step > 1 && !loop->marks.parallel && !loop->marks.is_dealt &&
         !contains_stmt(loop, leaves);
}

}  // namespace floe::lower
