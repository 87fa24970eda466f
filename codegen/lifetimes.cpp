#include "codegen/lifetimes.h"

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/legality.h"

namespace floe {
namespace {

/// No processor has the registers for more.
constexpr std::int64_t kLongestLife = 256;

/// A statement's store, as the statement and its dependences both know it.
using Store = std::tuple<int, Array, std::string>;

Store store_of(int statement, const Access& access) { return {statement, access.array, access.text}; }

struct Life {
  std::int64_t longest = 0;
  bool is_carried = false;  ///< Some value is read in a later iteration of the same run.
};

std::int64_t greatest(const isl::pw_aff& function, const isl::set& where) {
  if (where.is_empty()) return 0;
  const isl::val most = function.intersect_domain(where).floor().max_val();
  return most.le(kLongestLife) ? most.num_si() : kLongestLife + 1;
}

/// A value that is read after its run lives until the statement's last iteration in that run is over.
void extend(Life& life, const Placement& writer, const Placement& reader, const isl::set& pairs) {
  const int depth = static_cast<int>(writer.loops.size()) - 1;
  const isl::set& writes = writer.statement->domain;
  isl::map later = as_relation(pairs, rank_of(writes));
  if (shared_depth(writer, reader) > depth) {
    const isl::map within = in_same_iteration(writer, reader, later, depth);
    const std::int64_t distance = greatest(lead_at(writer, reader, depth), as_tuples(within));
    life = {std::max(life.longest, distance), life.is_carried || distance > 0};
    if (later.is_subset(within)) return;
    later = later.subtract(within);
  }
  const isl::map in_run = in_same_iteration(
      writer, writer, isl::manage(isl_map_from_domain_and_range(later.domain().release(), writes.copy())),
      depth);
  life.longest =
      std::max(life.longest, greatest(lead_at(writer, writer, depth).add_constant(1), as_tuples(in_run)));
}

bool may_rotate(const Placement& writer) {
  return !writer.loops.empty() && writer.loops.back()->marks.lanes > 1 &&
         !has_inner_loops(*writer.loops.back());
}

void mark_stores(Statement& statement, const Store& store, std::int64_t lifetime) {
  const auto mark = [&](const Expr& part) {
    if (part->kind != ExprKind::Access) return part;
    const Access& access = statement.accesses[part->value];
    if (store_of(statement.id, access) != store || !access.writes) return part;
    ExprNode node = *part;
    node.facts.lifetime = lifetime;
    return make_expr(std::move(node));
  };
  statement.body = map_exprs(statement.body, [&](const Expr& expr) { return rewrite(expr, mark); });
}

}  // namespace

Kernel with_lifetimes(Kernel kernel) {
  const std::vector<Placement> all = placements(kernel.body);
  std::set<int> candidates;
  for (const Placement& place : all)
    if (may_rotate(place)) candidates.insert(place.statement->id);
  std::map<std::pair<int, Store>, Life> lives;
  for (const auto& dependence : kernel.dependences) {
    const Array& array = dependence->from.array;
    if (dependence->kind != DependenceKind::Flow || array->kind != ArrayKind::Temporary ||
        array->root->is_addressed || !candidates.contains(dependence->source))
      continue;
    for_each_dependent_pair(
        all, *dependence, [&](const Placement& writer, const Placement& reader, const isl::set& pairs) {
          if (may_rotate(writer))
            extend(lives[{writer.loops.back()->id, store_of(dependence->source, dependence->from)}], writer,
                   reader, pairs);
        });
  }
  for (const auto& [key, life] : lives)
    if (life.is_carried && life.longest <= kLongestLife)
      for_each_statement(find_loop(kernel, key.first).body,
                         [&](Statement& statement) { mark_stores(statement, key.second, life.longest); });
  return kernel;
}

}  // namespace floe
