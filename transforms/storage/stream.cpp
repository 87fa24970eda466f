#include "transforms/storage/stream.h"

#include <fmt/format.h>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "transforms/storage/references.h"

namespace floe {
namespace {

/// The harness defines it anew, to run the code for large grids on small ones.
const auto kExceeds = std::make_shared<const Helper>(Helper{"floe_exceeds", R"(#ifndef floe_exceeds
#define floe_exceeds(bytes, cache) ((bytes) > (cache))
#endif)"});

/// Takes each of the program's arrays of that rank to be as large as the box around this one's cells.
/// The product is a `double`, which cannot overflow.
Expr exceeds(const Kernel& kernel, const Array& array, std::int64_t cache_bytes) {
  std::int64_t point_bytes = 0;
  for (const Array& other : kernel.arrays)
    if (other->kind == ArrayKind::Memory && other->rank() >= array->rank())
      point_bytes += other->element->type->bytes;
  const auto real = std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Floating, .name = "double", .bytes = 8, .is_signed = true});
  Expr bytes = constant(fmt::format("{}.0", point_bytes), real);
  const isl::set cells = source_footprint(kernel, array, &Access::is_affine).intersect_params(kernel.context);
  const isl::map values = as_relation(isl::manage(isl_set_remove_divs(cells.copy())).coalesce(), 0);
  for (int dimension = 0; dimension < array->rank() && !cells.is_empty() && is_bounded(cells); ++dimension) {
    const isl::pw_aff span = greatest_output(values, dimension).sub(least_output(values, dimension));
    bytes = binary("*", bytes, convert(real, index_add(value_expr(span, names_of(kernel.parameters)), 1)));
  }
  return call_helper(kExceeds, int_type(), {bytes, convert(real, integer(cache_bytes))});
}

/// Returns whether the statement has a plain assignment to one of the references.
bool mark_stores(Statement& statement, const References& references, const Expr& condition) {
  bool has_store = false;
  statement.body = rewrite_stmts(statement.body, [&](const Stmt& stmt) {
    const Expr& store = stmt->value;
    if (stmt->kind != StmtKind::Expression || store->kind != ExprKind::Assign ||
        store->operands[0]->kind != ExprKind::Access)
      return stmt;
    const Access& access = statement.accesses[store->operands[0]->value];
    if (access.reads || !references.includes(access)) return stmt;
    has_store = true;
    ExprNode target = *store->operands[0];
    target.facts.is_streamed = true;
    StmtNode node = *stmt;
    node.value = with_operands(store, {make_expr(std::move(target)), store->operands[1]});
    node.condition = condition;
    return make_stmt(std::move(node));
  });
  return has_store;
}

}  // namespace

Transformed stream(Kernel kernel, const std::string& array, const Selection& loop,
                   std::optional<std::int64_t> cache_bytes) {
  const References references = find_references(kernel, loop, array);
  if (references.array->kind == ArrayKind::Temporary)
    throw Refusal(fmt::format("{} is a temporary, so what is stored in it is about to be read", array));
  const Expr condition = cache_bytes ? exceeds(kernel, references.array, *cache_bytes) : integer(1);
  bool has_store = false;
  const auto mark = [&](Statement& statement) {
    has_store = mark_stores(statement, references, condition) || has_store;
  };
  if (loop.empty()) for_each_statement(kernel.body, mark);
  for (const int piece : loop) for_each_statement(find_loop(kernel, piece).body, mark);
  if (!has_store)
    throw Refusal(fmt::format("nothing here stores to an element of {} without reading it first", array));
  return {std::move(kernel)};
}

Transformed align(Kernel kernel, const std::string& array, const Selection& loop) {
  require_counted(kernel, loop);
  const std::string name = find_references(kernel, loop, array).array->root->name;
  for (const int piece : loop) find_loop(kernel, piece).marks.aligned = name;
  return {std::move(kernel)};
}

}  // namespace floe
