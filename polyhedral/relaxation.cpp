#include "polyhedral/relaxation.h"

#include "polyhedral/isl.h"
#include "polyhedral/nest.h"

namespace floe {

isl::set relaxed_iterations(const Nodes& nodes, int count) {
  isl::set parts = isl::set::empty(tuple_space(count));
  isl::set lattices = parts;
  for_each_statement(nodes, [&](const Statement& statement) {
    const isl::set exact = loop_values(statement, count).range();
    parts = parts.unite(isl::manage(isl_set_remove_divs(exact.copy())));
    lattices = lattices.unite(exact);
  });
  const isl::set hull = isl::manage(isl_set_simple_hull(parts.copy()));
  return (is_bounded(hull) ? hull : parts.coalesce()).intersect(lattices.affine_hull());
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
