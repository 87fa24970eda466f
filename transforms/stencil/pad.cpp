#include "transforms/stencil/pad.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/legality.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"
#include "transforms/stencil/border_rule.h"
#include "transforms/stencil/split_boundary.h"
#include "transforms/storage/references.h"

namespace floe {
namespace {

/// For each iteration, a box around its cells. A subscript such as `t % 2` stays exact.
isl::map boxed(const isl::map& cells) {
  isl::map box = all_pairs(domain_rank(cells), 0).intersect_domain(cells.domain());
  const int rank = range_rank(cells);
  for (int d = 0; d < rank; ++d) {
    const isl::map side = cells.apply_range(tuple_map(rank, {coordinate(rank, d)})).coalesce();
    const isl::map hull = isl::manage(isl_map_simple_hull(side.copy()));
    const bool is_tight = !side.is_single_valued() && is_bounded(hull.reverse().apply_range(hull).deltas());
    box = side_by_side(box, is_tight ? hull : side);
  }
  return box.coalesce();
}

/// Pads an array in one loop, or in the region.
class Padder {
 public:
  Padder(Kernel& kernel, int loop, Array array)
      : kernel_(kernel),
        loop_(loop),
        depth_(depth_inside(kernel, loop)),
        array_(std::move(array)),
        rule_(kernel, array_),
        needed_(isl::map::empty(all_pairs(depth_, array_->rank()).space())),
        existing_(existing_cells(kernel, array_)) {
    Nodes& body = body_of(kernel, loop);
    for (std::size_t k = 0; k < body.size(); ++k) {
      const auto add = [&](Statement& statement) { add_reader(statement, k); };
      body[k].loop() ? for_each_statement(body[k].loop()->body, add) : add(*body[k].statement());
    }
  }

  [[nodiscard]] bool has_readers() const { return !readers_.empty(); }

  /// Returns the outermost loop of the nest that fills the copy.
  int pad() {
    rule_.complete();
    require_unchanged();
    const isl::map cells = cells_to_fill();
    const Buffer buffer =
        make_buffer(kernel_, loop_, array_, unused_name(kernel_, identifier_from(array_->name) + "_padded"),
                    compact_layout(cells));
    Nodes nest{transfer_nest(kernel_, buffer, cells, Transfer::In)};
    if (!nest.front().loop()) throw Refusal("each iteration reads only one cell of " + array_->name);
    for_each_statement(nest, [&](Statement& fill) { read_by_rule(fill); });
    for (const Reader& reader : readers_) read_copy(*reader.statement, reader.bordered, buffer);
    const int outermost = nest.front().loop()->id;
    Nodes& body = body_of(kernel_, loop_);
    body.insert(body.begin() + static_cast<long>(readers_.front().child), std::move(nest.front()));
    derive_dependences(kernel_, {array_, buffer.array});
    return outermost;
  }

 private:
  struct Reader {
    Statement* statement;
    BorderedStatement bordered;
    std::size_t child;  ///< The position of the node that holds it in the loop's body.
  };

  void add_reader(Statement& statement, std::size_t child) {
    const auto bordered = rule_.add(statement);
    if (!bordered) return;
    readers_.push_back({&statement, *bordered, child});
    for (const auto& [number, cells] : bordered->reads) {
      needed_ = needed_.unite(loop_values(statement, depth_).reverse().apply_range(cells)).coalesce();
      const Access& access = statement.accesses[number];
      const bool is_unrecorded = !statement.guards.empty() || array_->kind == ArrayKind::Temporary;
      if (is_unrecorded && touches_existing_cells(kernel_, statement, access))
        existing_ = existing_.unite(statement.domain.apply(access.cells)).coalesce();
    }
  }

  /// No value may flow to a reader from a write that comes after the copy is filled.
  void require_unchanged() const {
    if (array_->element->type->is_volatile)
      throw Refusal(array_->name + " is volatile, so a copy cannot stand for it");
    if (has_alias(kernel_, array_)) throw Refusal(array_->name + " may share memory with another array");
    const Nodes& body = body_of(kernel_, loop_);
    std::set<const Statement*> later;
    for (std::size_t k = readers_.front().child; k < body.size(); ++k) {
      const auto add = [&](const Statement& statement) { later.insert(&statement); };
      body[k].loop() ? for_each_statement(body[k].loop()->body, add) : add(*body[k].statement());
    }
    const std::vector<Placement> all = placements(kernel_.body);
    for (const auto& dependence : kernel_.dependences) {
      if (dependence->kind != DependenceKind::Flow || dependence->to.array != array_) continue;
      for_each_dependent_pair(
          all, *dependence, [&](const Placement& a, const Placement& b, const isl::set& pairs) {
            if (!later.contains(a.statement) ||
                !std::ranges::contains(readers_, b.statement, &Reader::statement) || dependence->to.writes ||
                in_same_iteration(a, b, as_relation(pairs, rank_of(a.statement->domain)), depth_).is_empty())
              return;
            Refusal refusal("the padded copy of " + array_->name + " would be out of date");
            refusal.notes = {
                {dependence->from.location, dependence->from.text + " is written after the copy is filled"},
                {dependence->to.location, "and " + dependence->to.text + " needs that value"}};
            refusal.help =
                "name a loop in each iteration of which the array is only read, such as the time loop";
            throw Refusal(refusal);
          });
    }
  }

  /// A box, but for corners whose source may not exist.
  isl::map cells_to_fill() {
    const isl::set too_small = needed_.range().params().subtract(rule_.sizes());
    if (!too_small.is_empty())
      kernel_.requirements.push_back(
          {too_small.complement().coalesce(), array_->name + " is too small to be padded"});
    const isl::map needed = needed_.intersect_params(rule_.sizes()).coalesce();
    const isl::map sources = tuple_map(array_->rank(), rule_.sources());
    const isl::map box = boxed(needed).intersect_params(rule_.sizes());
    const isl::set missing = box.range().apply(sources).subtract(existing_).apply(sources.reverse());
    const isl::set lacking =
        rule_.constant() ? missing : missing.unite(box.range().subtract(sources.domain()));
    if (!needed.range().is_disjoint(lacking))
      throw Refusal("data decide whether the cells of " + array_->name + " are read, so they may not exist");
    return lacking.is_empty() ? box : box.intersect_range(lacking.complement()).coalesce();
  }

  /// The statement copies cell p; it is to take the rule's value for p instead.
  void read_by_rule(Statement& fill) const {
    const int rank = rank_of(fill.domain);
    const IslNames names = names_of(kernel_.parameters);
    const std::vector<isl::pw_aff> cell = coordinates(rank, rank - array_->rank(), array_->rank());
    Access& read = fill.accesses.front();
    read.lvalue = array_->element;
    std::vector<isl::pw_aff> subscripts;
    for (int d = 0; d < array_->rank(); ++d) {
      subscripts.push_back(compose(rule_.sources()[d], rank, cell));
      read.lvalue = substitute_index(read.lvalue, array_->subscripts[d],
                                     value_expr(subscripts.back(), names, fill.counters));
    }
    read.cells = tuple_map(rank, subscripts).intersect_domain(fill.domain);
    if (!rule_.constant()) return;
    const Expr& store = fill.body->value;
    const Expr is_inside =
        value_expr(read.cells.domain().indicator_function().gist(fill.domain), names, fill.counters);
    const Expr constant = convert(store->type, rule_.constant());
    fill.body = evaluate(
        with_operands(store, {store->operands[0], conditional(is_inside, store->operands[1], constant)}));
  }

  static void read_copy(Statement& statement, const BorderedStatement& bordered, const Buffer& buffer) {
    Nodes own{statement};
    Statement& copy = *own.front().statement();
    copy.body = bordered.body;
    std::set<const Access*> chosen;
    for (const auto& [number, cells] : bordered.reads) {
      copy.accesses[number].cells = cells;
      chosen.insert(&copy.accesses[number]);
    }
    redirect(own, buffer, [&](const Access& access) { return chosen.contains(&access); });
    statement = std::move(copy);
  }

  Kernel& kernel_;
  int loop_;
  int depth_;
  Array array_;
  BorderRule rule_;
  std::vector<Reader> readers_;
  isl::map needed_;  ///< For each iteration, the cells of the endless array that it reads.
  isl::set existing_;
};

}  // namespace

Transformed pad(Kernel kernel, const std::string& array, const Selection& loop) {
  Selection fills;
  for (const int piece : loop.empty() ? Selection{0} : loop) {
    const Loop scope = piece == 0 ? Loop{.body = kernel.body} : find_loop(kernel, piece);
    Padder padder(kernel, piece, find_references(scope, array).array);
    if (padder.has_readers()) fills.push_back(padder.pad());
  }
  if (fills.empty()) {
    Refusal refusal("no statement reads " + array +
                    " through a clamp, a mirror, a wrap or a constant border");
    if (std::ranges::contains(kernel.history, "split_boundary"))
      refusal.help = "use pad or split_boundary, not both";
    throw Refusal(refusal);
  }
  std::vector<int> statements;
  for (const int fill : fills)
    statements.push_back(placements(find_loop(kernel, fill).body).front().statement->id);
  Transformed result = split_boundary(std::move(kernel), fills);
  result.statements = statements;
  return result;
}

}  // namespace floe
