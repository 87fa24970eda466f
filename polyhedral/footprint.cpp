#include "polyhedral/footprint.h"

#include <algorithm>

#include "ast/index.h"
#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

/// All cells of an object whose extents are constants; nothing for any other array.
isl::set declared_cells(const Array& array) {
  const int rank = array->rank();
  isl::set cells = all_tuples(rank);
  const isl::set nothing = isl::set::empty(cells.space());
  if (array->pointer) return nothing;
  int dimension = rank;
  for (Expr part = array->element; !part->operands.empty(); part = part->operands[0]) {
    if (part->kind != ExprKind::Index) continue;
    const Expr& extent = part->operands[0]->type->extent;
    const auto size = extent ? index_constant(extent) : std::nullopt;
    if (!size || !index_coefficient(part->operands[1], array->subscripts[dimension - 1])) return nothing;
    const isl::pw_aff subscript = coordinate(rank, --dimension);
    cells = cells.intersect(subscript.ge_set(constant_function(rank, 0)))
                .intersect(subscript.lt_set(constant_function(rank, *size)));
  }
  return dimension == array->expanded_rank ? cells : nothing;
}

}  // namespace

isl::map footprint(const Nodes& nodes, int depth, const Array& array, const AccessFilter& chosen) {
  isl::map cells = isl::map::empty(all_pairs(depth, array->rank()).space());
  for_each_statement(nodes, [&](const Statement& statement) {
    for (const Access& access : statement.accesses)
      if (access.array == array && (!chosen || chosen(access)))
        cells = cells.unite(loop_values(statement, depth).reverse().apply_range(access.cells));
  });
  return cells.coalesce();
}

isl::set source_footprint(const Kernel& kernel, const Array& array, const AccessFilter& chosen) {
  isl::set cells = isl::set::empty(tuple_space(array->rank()));
  for (const Access& access : *kernel.source_accesses)
    if (access.array == array && (!chosen || chosen(access))) cells = cells.unite(access.cells.range());
  return cells.coalesce();
}

std::optional<FixedWindow> fixed_window(const isl::map& values) {
  const int depth = domain_rank(values);
  const isl::set points = as_tuples(values);
  std::optional<FixedWindow> best;
  const auto consider = [&](const isl::pw_aff& origin) {
    // Equalities among the points may leave a fraction such as i / 2, which isl will not minimise.
    const isl::pw_aff offset =
        coordinate(depth + 1, depth).sub(extended(origin, 1)).intersect_domain(points).floor();
    const isl::val least = offset.min_val();
    const isl::val most = least.is_int() ? offset.max_val() : least;
    if (!most.is_int() || most.sub(least).ge(best ? best->extent - 1 : INT32_MAX)) return;
    best = FixedWindow{origin.add_constant(least), most.sub(least).num_si() + 1};
  };
  consider(constant_function(depth, 0));
  if (!is_bounded(values.reverse().apply_range(values).deltas())) return best;
  const isl::pw_aff least = least_output(values, 0).coalesce();
  least.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) { consider(piece.at(0).floor()); });
  if (!best) consider(least.floor());
  return best;
}

bool touches_existing_cells(const Kernel& kernel, const Statement& statement, const Access& access) {
  if (!access.is_affine) return false;
  if (access.array->rank() == access.array->expanded_rank && !access.array->pointer) return true;
  // A pinned loop's guard is harmless: what is added beside the statement runs under it as well.
  const bool is_under_test =
      std::ranges::any_of(statement.guards, [](const Guard& guard) { return guard.is_test; });
  return (access.is_certain && !is_under_test) || statement.domain.apply(access.cells)
                                                      .intersect_params(kernel.context)
                                                      .is_subset(existing_cells(kernel, access.array));
}

isl::set existing_cells(const Kernel& kernel, const Array& array) {
  const auto is_sure = [](const Access& access) {
    return access.is_affine && access.is_certain && (access.reads || access.writes);
  };
  return source_footprint(kernel, array, is_sure).unite(declared_cells(array));
}

}  // namespace floe
