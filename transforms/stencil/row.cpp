#include "transforms/stencil/row.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

/// The function without the conditions that hold for all instances, so that it has values beside them.
isl::pw_aff unrestricted(const isl::pw_aff& function, const isl::set& instances) {
  return function.isa_aff() ? function : function.gist(instances).coalesce();
}

bool involves(const isl::pw_aff& function, int counter) {
  return isl_pw_aff_involves_dims(function.get(), isl_dim_in, counter, 1) != isl_bool_false;
}

}  // namespace

std::optional<Row> Row::of(const Statement& statement, const LoopPath& loops) {
  const int rank = rank_of(statement.domain);
  const isl::map outer = loop_values(statement, static_cast<int>(loops.size()) - 1);
  const isl::set gaps = outer.apply_range(outer.reverse()).deltas().project_out_all_params();
  const isl::pw_aff value = unrestricted(statement.transform.back(), statement.domain);
  if (loops.back()->depends_on_data() || gaps.is_empty() || !value.isa_aff()) return std::nullopt;
  std::vector<int> moving;
  for (int k = 0; k < rank; ++k)
    if (!gaps.dim_max_val(k).is_zero()) moving.push_back(k);
  if (moving.size() != 1) return std::nullopt;
  const int counter = moving.front();
  const std::int64_t stride = gaps.stride(counter).num_si();
  std::vector<isl::pw_aff> next = coordinates(rank, 0, rank);
  next[counter] = next[counter].add_constant(stride);
  const std::int64_t advance = as_constant(compose(value, rank, next).sub(value)).value_or(0);
  if (advance == 0) return std::nullopt;
  return Row(statement, loops, counter, (advance > 0) != loops.back()->is_descending ? stride : -stride);
}

Row::Row(const Statement& statement, const LoopPath& loops, int counter, std::int64_t step)
    : work_{.counters = statement.counters,
            .domain = statement.domain,
            .guards = statement.guards,
            .is_source = false,
            .location = statement.location},
      value_(unrestricted(statement.transform.back(), statement.domain)),
      with_tiles_(all_pairs(0, 0)),
      counter_(counter),
      step_(step) {
  const int rank = rank_of(statement.domain);
  std::vector<isl::pw_aff> instance = coordinates(rank, 0, rank);
  std::map<std::size_t, int> tiles;
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    work_.transform.push_back(unrestricted(statement.transform[depth], statement.domain));
    if (depth + 1 == loops.size() || !involves(work_.transform.back(), counter)) continue;
    tiles[depth] = static_cast<int>(instance.size());
    instance.push_back(work_.transform.back());
    work_.counters.push_back(make_variable(loops[depth]->name, index_type()));
  }
  const int extra = static_cast<int>(tiles.size());
  for (std::size_t depth = 0; depth < loops.size(); ++depth)
    work_.transform[depth] = tiles.contains(depth) ? coordinate(rank + extra, tiles[depth])
                                                   : extended(work_.transform[depth], extra);
  with_tiles_ = tuple_map(rank, instance);
  work_.domain = statement.domain.apply(with_tiles_);
}

Statement Row::ahead(const std::vector<std::int64_t>& ages) const {
  isl::map before = isl::map::empty(within_work(0).space());
  for (const std::int64_t age : ages) before = before.unite(within_work(age));
  Statement work = work_;
  work.domain = work_.domain.apply(before.coalesce()).coalesce();
  return work;
}

isl::map Row::to_work(std::int64_t age) const { return with_tiles_.apply_range(within_work(age)); }

isl::map Row::within_work(std::int64_t age) const {
  return tuple_map(range_rank(with_tiles_), moved_back(range_rank(with_tiles_), age));
}

isl::map Row::earlier(std::int64_t age) const {
  return tuple_map(domain_rank(with_tiles_), moved_back(domain_rank(with_tiles_), age));
}

isl::pw_aff Row::earlier_value(std::int64_t age) const {
  return compose(value_, domain_rank(with_tiles_), moved_back(domain_rank(with_tiles_), age));
}

std::vector<isl::pw_aff> Row::moved_back(int rank, std::int64_t age) const {
  std::vector<isl::pw_aff> place = coordinates(rank, 0, rank);
  place[counter_] = place[counter_].add_constant(-age * step_);
  return place;
}

isl::map Row::own_cell() const {
  const int rank = rank_of(work_.domain);
  std::vector<isl::pw_aff> subscripts = coordinates(rank, 0, rank);
  std::rotate(subscripts.begin() + counter_, subscripts.begin() + counter_ + 1, subscripts.end());
  return tuple_map(rank, subscripts);
}

}  // namespace floe
