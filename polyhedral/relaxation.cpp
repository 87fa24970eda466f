#include "polyhedral/relaxation.h"

#include <isl/constraint.h>

#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {

namespace {

bool involves_counters(const isl::aff& bound) {
  return isl_aff_involves_dims(bound.get(), isl_dim_in, 0, isl_aff_dim(bound.get(), isl_dim_in)) ==
         isl_bool_true;
}

int variables_in(const isl::aff& bound) {
  int count = 0;
  for (const isl_dim_type kind : {isl_dim_param, isl_dim_in})
    for (int k = 0; k < isl_aff_dim(bound.get(), kind); ++k)
      count += isl_aff_involves_dims(bound.get(), kind, k, 1) == isl_bool_true ? 1 : 0;
  return count;
}

/// Drops the constraints on three or more variables that the others imply but for a constant. Those on
/// parameters alone stay, since they are tested once, outside all loops.
isl::set without_corners(isl::basic_set polyhedron) {
  const std::unique_ptr<isl_constraint_list, decltype(&isl_constraint_list_free)> list(
      isl_basic_set_get_constraint_list(polyhedron.get()), isl_constraint_list_free);
  std::vector<std::pair<isl::basic_set, isl::aff>> kept;
  for (int k = 0; k < isl_constraint_list_size(list.get()); ++k) {
    isl_constraint* constraint = isl_constraint_list_get_at(list.get(), k);
    isl::aff bound = isl::manage(isl_constraint_get_aff(constraint));
    if (isl_constraint_is_equality(constraint) == isl_bool_true) bound = bound.scale(0);
    kept.emplace_back(isl::manage(isl_basic_set_from_constraint(constraint)), bound);
  }
  for (std::size_t k = kept.size(); k-- > 0;) {
    if (variables_in(kept[k].second) < 3 || !involves_counters(kept[k].second)) continue;
    isl::basic_set others = isl::manage(isl_basic_set_universe(polyhedron.space().release()));
    for (std::size_t other = 0; other < kept.size(); ++other)
      if (other != k) others = others.intersect(kept[other].first);
    if (!isl::set(others).min_val(kept[k].second).is_int()) continue;
    polyhedron = others;
    kept.erase(kept.begin() + static_cast<long>(k));
  }
  return polyhedron;
}

}  // namespace

isl::set relaxed_iterations(const Nodes& nodes, int count, const isl::set& context) {
  isl::set parts = isl::set::empty(tuple_space(count));
  isl::set lattices = parts;
  for_each_statement(nodes, [&](const Statement& statement) {
    const isl::set exact = loop_values(statement, count).range().intersect_params(context);
    parts = parts.unite(isl::manage(isl_set_remove_divs(exact.copy())));
    lattices = lattices.unite(exact);
  });
  const isl::basic_set hull = isl::manage(isl_set_simple_hull(parts.copy()));
  return (is_bounded(hull) ? without_corners(hull) : parts.coalesce()).intersect(lattices.affine_hull());
}

isl::pw_aff general_piece(const isl::pw_aff& function) {
  constexpr std::int64_t kLarge = 1 << 20;
  const int rank = rank_of(function.domain());
  isl::set large = all_tuples(rank);
  for (const std::string& name : parameter_names(function.space()))
    large = large.intersect(parameter_function(rank, name).ge_set(constant_function(rank, kLarge)));
  isl::pw_aff chosen = constant_function(rank, 0);
  bool is_general = false;
  function.coalesce().foreach_piece([&](const isl::set& where, const isl::multi_aff& piece) {
    if (!is_general) chosen = piece.at(0).floor();
    is_general = is_general || !where.is_disjoint(large);
  });
  return chosen;
}

}  // namespace floe
