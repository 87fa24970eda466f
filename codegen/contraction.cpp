#include "codegen/contraction.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

/// Where one subscript's values lie in each iteration: from `origin`, a function of the iteration, on.
struct Window {
  isl::pw_aff origin;
  Expr extent;
};

/// Siblings that use cells in common.
struct Sharers {
  std::vector<Node*> nodes;
  isl::map cells;
};

void for_each_use(Node& node, const Array& array, const std::function<void(Statement&, Access&)>& action) {
  const auto in_statement = [&](Statement& statement) {
    for (Access& access : statement.accesses)
      if (access.array == array) action(statement, access);
  };
  node.loop() ? for_each_statement(node.loop()->body, in_statement) : in_statement(*node.statement());
}

/// The smallest window of constant size that starts at one of the affine pieces of the least value.
std::optional<Window> fixed_window(const isl::map& values) {
  const int depth = domain_rank(values);
  const isl::set points = as_tuples(values);
  std::optional<Window> best;
  const auto consider = [&](const isl::pw_aff& origin) {
    // Equalities among the points may leave a fraction such as i / 2, which isl will not minimise.
    const isl::pw_aff offset =
        coordinate(depth + 1, depth).sub(extended(origin, 1)).intersect_domain(points).floor();
    const isl::val least = offset.min_val();
    const isl::val most = least.is_int() ? offset.max_val() : least;
    if (!most.is_int() || most.sub(least).ge(best ? best->extent->value - 1 : INT32_MAX)) return;
    best = Window{origin.add_constant(least), integer(most.sub(least).num_si() + 1)};
  };
  consider(constant_function(depth, 0));
  const isl::pw_aff least = least_output(values, 0).coalesce();
  least.foreach_piece([&](const isl::set&, const isl::multi_aff& piece) { consider(piece.at(0).floor()); });
  if (!best) consider(least.floor());
  return best;
}

class Contractor {
 public:
  Contractor(const Kernel& kernel, StoragePlan& plan, Array array)
      : kernel_(kernel), plan_(plan), array_(std::move(array)) {}

  void place(Nodes& nodes, int scope, int depth) {
    for (const Sharers& sharers : sharers_among(nodes, depth)) {
      Loop* loop = sharers.nodes.size() == 1 ? sharers.nodes.front()->loop() : nullptr;
      if (loop && is_private_to_iterations(*sharers.nodes.front(), depth))
        place(loop->body, loop->id, depth + 1);
      else
        allocate(sharers, scope);
    }
  }

 private:
  [[nodiscard]] isl::map copy_of(const Access& access) const {
    return without_outputs(access.cells, array_->expanded_rank, array_->rank() - array_->expanded_rank);
  }

  [[nodiscard]] std::optional<isl::map> cells_in(Node& node, int depth) const {
    std::optional<isl::map> cells;
    for_each_use(node, array_, [&](const Statement& statement, const Access& access) {
      const isl::map own = loop_values(statement, depth)
                               .reverse()
                               .apply_range(copy_of(access))
                               .intersect_params(kernel_.context);
      cells = cells ? cells->unite(own) : own;
    });
    return cells ? std::optional(cells->coalesce()) : std::nullopt;
  }

  [[nodiscard]] std::vector<Sharers> sharers_among(Nodes& nodes, int depth) const {
    std::vector<Sharers> groups;
    for (Node& node : nodes) {
      const auto cells = cells_in(node, depth);
      if (!cells) continue;
      Sharers joined{{&node}, *cells};
      std::erase_if(groups, [&](const Sharers& group) {
        if (group.cells.is_disjoint(*cells)) return false;
        joined.nodes.insert(joined.nodes.end(), group.nodes.begin(), group.nodes.end());
        joined.cells = joined.cells.unite(group.cells);
        return true;
      });
      groups.push_back(std::move(joined));
    }
    return groups;
  }

  /// Whether the outer iteration and the cell together determine the loop's own iteration.
  [[nodiscard]] bool is_private_to_iterations(Node& node, int depth) const {
    Loop& loop = *node.loop();
    if (loop.is_pinned && cells_in(loop.body.front(), depth)) return false;
    const isl::map cells = cells_in(node, depth + 1).value_or(all_pairs(depth + 1, array_->expanded_rank));
    const isl::map outer = tuple_map(depth + 1, coordinates(depth + 1, 0, depth));
    return side_by_side(outer, cells).is_injective();
  }

  /// Without a constant size, the window is the same for all iterations and holds the values of them all.
  [[nodiscard]] Window window(const isl::map& values) const {
    if (auto fixed = fixed_window(values)) return *fixed;
    const isl::map all = as_relation(values.range(), 0);
    const isl::pw_aff least = least_output(all, 0);
    const Expr extent =
        value_expr(greatest_output(all, 0).sub(least).add_constant(1), names_of(kernel_.parameters));
    return {extended(least, domain_rank(values)), index_max(extent, integer(1))};
  }

  void allocate(const Sharers& sharers, int scope) {
    const isl::map cells = sharers.cells.coalesce();
    const std::vector<int> dimensions = essential_outputs(cells);
    std::vector<Window> windows;
    for (const int dimension : dimensions)
      windows.push_back(window(cells.apply_range(
          tuple_map(array_->expanded_rank, {coordinate(array_->expanded_rank, dimension)}))));
    Type type = with_const(array_->root->type, false);
    for (std::size_t k = windows.size(); k-- > 0;)
      type = array_of(type, index_add(windows[k].extent, k + 1 == windows.size() ? array_->padding : 0));
    const Variable storage = make_variable(array_->root->name, type);
    plan_.declarations[scope].push_back(storage);
    for (Node* node : sharers.nodes) {
      for_each_use(*node, array_, [&](Statement& statement, Access& access) {
        Expr copy = reference(storage);
        for (std::size_t k = 0; access.lvalue && k < windows.size(); ++k)
          copy = subscript(copy, pending(statement, access, dimensions[k], windows[k].origin));
        access.lvalue = substitute(access.lvalue, {{array_->root, copy}});
      });
    }
  }

  Expr pending(const Statement& statement, const Access& access, int dimension, const isl::pw_aff& origin) {
    const int rank = rank_of(statement.domain);
    const std::vector<isl::pw_aff> iteration(statement.transform.begin(),
                                             statement.transform.begin() + rank_of(origin.domain()));
    const isl::map subscript = copy_of(access).apply_range(
        tuple_map(array_->expanded_rank, {coordinate(array_->expanded_rank, dimension)}));
    const isl::pw_aff value = subscript.as_pw_multi_aff().at(0).sub(compose(origin, rank, iteration));
    return reference(plan_.subscripts[&statement]
                         .emplace_back(PendingSubscript{make_variable("subscript", index_type()), value})
                         .placeholder);
  }

  const Kernel& kernel_;
  StoragePlan& plan_;
  Array array_;
};

}  // namespace

StoragePlan contract_temporaries(Kernel& kernel) {
  StoragePlan plan;
  for (const Array& array : kernel.arrays)
    if (array->kind == ArrayKind::Temporary) Contractor(kernel, plan, array).place(kernel.body, 0, 0);
  return plan;
}

}  // namespace floe
