#include "transforms/stencil/cells.h"

#include <algorithm>
#include <sstream>

#include "polyhedral/isl.h"

namespace floe {
namespace {

/// A size that leaves any stencil an interior.
constexpr std::int64_t kLargeSize = 1000;

bool has_division(const isl::aff& subscript) {
  const int divisions = isl_aff_dim(subscript.get(), isl_dim_div);
  for (int k = 0; k < divisions; ++k)
    if (!isl::manage(isl_aff_get_coefficient_val(subscript.get(), isl_dim_div, k)).is_zero()) return true;
  return !isl::manage(isl_aff_get_denominator_val(subscript.get())).is_one();
}

Cell cell_from(isl::multi_aff function) {
  std::vector<std::int64_t> offsets;
  for (int k = 0; k < static_cast<int>(function.size()); ++k) {
    const isl::aff subscript = function.at(k);
    const isl::val offset = subscript.constant_val();
    offsets.push_back(has_division(subscript) || offset.abs().gt(INT32_MAX) ? 0 : offset.num_si());
    function = function.set_at(k, subscript.add_constant(-offsets.back()));
  }
  std::ostringstream text;
  text << isl::manage(isl_pw_multi_aff_drop_unused_params(isl::pw_multi_aff(function).release()));
  return {function, offsets, text.str()};
}

/// One instance in the middle of the set, with the parameters as near to a large size as it allows.
isl::set middle_of(isl::set instances) {
  const int rank = rank_of(instances);
  const auto fix = [&](const isl::pw_aff& function, const isl::val& target) {
    const isl::set above =
        instances.intersect(function.ge_set(constant_function(rank, 0).add_constant(target)));
    const isl::val value = above.is_empty()
                               ? function.intersect_domain(without_empty_parts(instances)).max_val()
                               : function.intersect_domain(without_empty_parts(above)).min_val();
    if (value.is_int())
      instances = instances.intersect(function.eq_set(constant_function(rank, 0).add_constant(value)));
  };
  for (const std::string& name : parameter_names(instances.space()))
    fix(parameter_function(rank, name), isl::val(isl_context(), kLargeSize));
  for (int k = 0; k < rank; ++k) {
    const isl::val middle = instances.dim_min_val(k).add(instances.dim_max_val(k)).div(2).floor();
    fix(coordinate(rank, k), middle.is_int() ? middle : isl::val::zero(isl_context()));
  }
  return instances;
}

}  // namespace

std::optional<std::int64_t> Cell::slope(int dimension, int counter) const {
  const isl::aff subscript = pattern.at(dimension);
  if (isl_aff_involves_dims(subscript.get(), isl_dim_in, counter, 1) == isl_bool_false) return 0;
  if (has_division(subscript)) return std::nullopt;
  return isl::manage(isl_aff_get_coefficient_val(subscript.get(), isl_dim_in, counter)).num_si();
}

bool Cell::moves_with(int counter) const {
  return isl_multi_aff_involves_dims(pattern.get(), isl_dim_in, counter, 1) != isl_bool_false;
}

isl::multi_aff Cell::function() const {
  isl::multi_aff sum = pattern;
  for (int k = 0; k < std::ssize(offsets); ++k) sum = sum.set_at(k, sum.at(k).add_constant(offsets[k]));
  return sum;
}

std::optional<Cell> cell_of(const Access& access) {
  if (!access.is_affine || !access.lvalue) return std::nullopt;
  std::vector<Cell> pieces;
  access.cells.as_pw_multi_aff().foreach_piece(
      [&](const isl::set&, const isl::multi_aff& piece) { pieces.push_back(cell_from(piece)); });
  const auto is_like_first = [&](const Cell& piece) { return piece.is_same(pieces.front()); };
  if (pieces.empty() || !std::ranges::all_of(pieces, is_like_first)) return std::nullopt;
  return pieces.front();
}

std::vector<std::optional<Cell>> interior_cells(const Statement& statement) {
  std::optional<isl::set> middle;
  std::vector<std::optional<Cell>> cells;
  for (const Access& access : statement.accesses) {
    std::optional<Cell>& cell = cells.emplace_back();
    if (!access.is_affine || !access.lvalue) continue;
    if (access.cells.n_basic_map() == 1) cell = cell_of(access);
    if (cell) continue;
    if (!middle) middle = middle_of(statement.domain);
    access.cells.foreach_basic_map([&](const isl::basic_map& part) {
      if (cell || part.domain().is_disjoint(*middle)) return;
      Access piece = access;
      piece.cells = part;
      cell = cell_of(piece);
    });
  }
  return cells;
}

bool is_always_read(const Statement& statement, const Access& access) {
  return access.reads && access.is_certain && statement.domain.is_subset(access.cells.domain());
}

}  // namespace floe
