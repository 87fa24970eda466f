#include "codegen/lower/alignment.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/simd.h"
#include "codegen/lower/values.h"

namespace floe::lower {
namespace {

const auto kLanesPast = std::make_shared<const Helper>(
    Helper{"floe_lanes_past",
           "#define floe_lanes_past(p, lanes) (long)((__UINTPTR_TYPE__)(p) / sizeof *(p) & ((lanes) - 1))"});

/// The constant term of a subscript.
std::int64_t offset_of(const Expr& cell) {
  const Expr& index = cell->operands[1];
  if (index->kind != ExprKind::Binary || index->operands[1]->kind != ExprKind::Integer) return 0;
  return index->operands[1]->value * (index->text == "+" ? 1 : index->text == "-" ? -1 : 0);
}

}  // namespace

bool follows_counter(const Expr& cell, const Stmt& loop, const Variables& changed) {
  if (cell->kind != ExprKind::Index || !is_lane_type(cell->type) || mentions_any(cell, changed)) return false;
  const auto is_unsteady = [&](const Expr& part) {
    return part != cell && reads_memory(part) && !is_steady(part, loop->loop);
  };
  return !mentions(cell->operands[0], loop->variable) && !contains(cell, is_unsteady) &&
         index_coefficient(cell->operands[1], loop->variable) == 1;
}

Expr cell_to_align(const Stmt& loop) {
  const std::string& name = loop->marks.aligned;
  const Variables changed = variables_changed_in(loop->children[0]);
  std::vector<Expr> stored;
  std::vector<Expr> loaded;
  visit_sure_parts(loop->children[0], [&](const Expr& part, Position position) {
    const Variable root = part->kind == ExprKind::Index ? root_variable(part) : nullptr;
    const bool is_wanted = name.empty() ? part->facts.is_streamed : root && root->name == name;
    if (is_wanted && follows_counter(part, loop, changed))
      (position.is_place ? stored : loaded).push_back(part);
  });
  if (!stored.empty()) return stored.front();
  if (loaded.empty()) return nullptr;
  return *std::ranges::max_element(
      loaded, {}, [&](const Expr& cell) { return std::ranges::count(loaded, offset_of(cell), offset_of); });
}

Expr lanes_past_boundary(const Expr& cell, const Expr& lanes) {
  return call_helper(kLanesPast, index_type(), {unary("&", cell), lanes});
}

}  // namespace floe::lower
