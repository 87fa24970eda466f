#include "transforms/stencil/producers.h"

#include <fmt/format.h>

#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "polyhedral/isl.h"
#include "polyhedral/storage.h"
#include "transforms/stencil/assembly.h"

namespace floe {
namespace {

Array new_temporary(Kernel& kernel, const std::string& stem, const Type& type, int rank) {
  const Variable root = make_variable(unused_name(kernel, stem), type);
  const int id = kernel.new_id();
  ArrayNode array{.id = id,
                  .name = root->name,
                  .kind = ArrayKind::Temporary,
                  .root = root,
                  .element = reference(root),
                  .expanded_rank = rank,
                  .storage = id,
                  .is_live_after = false};
  for (int k = 0; k < rank; ++k)
    array.subscripts.push_back(make_variable(fmt::format("s{}", k), index_type()));
  return kernel.arrays.emplace_back(std::make_shared<const ArrayNode>(std::move(array)));
}

/// The sums that outlive their iteration share one array, and so one allocation.
std::vector<SumStorage> storage_for(Kernel& kernel, const ColumnSums& plan, const Type& type, int rank,
                                    bool is_fused) {
  std::set<int> kept;
  for (const SumPart& part : plan.result)
    if (part.age > 0 || !is_fused) kept.insert(part.number);
  for (const PartialSum& sum : plan.sums)
    for (const SumPart& part : sum.parts)
      if (part.age > 0) kept.insert(part.number);
  const Array lines = new_temporary(kernel, "sums", type, rank + 1);
  std::vector<SumStorage> all;
  std::map<std::string, int> counts;
  int line = 0;
  for (int k = 0; k < std::ssize(plan.sums); ++k) {
    const std::string name = fmt::format("{}{}", plan.sums[k].name, counts[plan.sums[k].name]++);
    const Array own = kept.contains(k) ? nullptr : new_temporary(kernel, name, type, rank);
    all.push_back(own ? SumStorage{own, {}, own->name} : SumStorage{lines, line++, name});
  }
  return all;
}

/// The access in the producer's space.
Access moved(Access access, const Statement& producer) {
  const int tiles = rank_of(producer.domain) - domain_rank(access.cells);
  access.cells = isl::manage(isl_map_add_dims(access.cells.release(), isl_dim_in, tiles))
                     .intersect_domain(producer.domain);
  access.offsets.reset();
  return access;
}

/// A weight is the same all along the row, before its first point too.
Access along_row(Access weight, const Statement& consumer, const Row& row, const Statement& producer) {
  weight.cells = isl::manage(isl_map_eliminate(weight.cells.intersect_domain(consumer.domain).release(),
                                               isl_dim_in, row.counter(), 1));
  return moved(std::move(weight), producer);
}

class StageBuilder {
 public:
  StageBuilder(Statement work, const Statement& consumer, const Row& row,
               const std::vector<SumStorage>& storage)
      : work_(std::move(work)),
        consumer_(consumer),
        row_(row),
        storage_(storage),
        accesses_(consumer.accesses) {}

  void add(int number, const PartialSum& sum, const Sums& arithmetic, const std::vector<Access>& lines) {
    std::vector<Term> terms;
    terms.reserve(sum.parts.size());
    for (const SumPart& part : sum.parts)
      terms.push_back({part.weight, part.is_line ? line(lines[part.number]) : earlier(part)});
    const Expr target = earlier({.weight = {}, .number = number});
    Access& store = accesses_[target->value];
    store.reads = false;
    store.writes = store.surely_writes = true;
    body_.push_back(evaluate(assign("=", target, arithmetic.sum(terms))));
  }

  Statement finish() {
    std::set<std::int64_t> weights;
    const ExprVisitor find_weights = [&](const Expr& part) {
      if (part->kind == ExprKind::Access && part->value < std::ssize(consumer_.accesses) &&
          weights.insert(part->value).second)
        floe::visit(accesses_[part->value].lvalue, find_weights);
    };
    visit_exprs(block(body_), find_weights);
    for (const std::int64_t weight : weights)
      accesses_[weight] = along_row(accesses_[weight], consumer_, row_, work_);
    return assembled(work_, body_.size() == 1 ? body_.front() : block(body_), accesses_);
  }

 private:
  Expr line(const Access& read) {
    accesses_.push_back(moved(read, work_));
    return access_node(read.lvalue->type, accesses_.size() - 1);
  }

  Expr earlier(const SumPart& part) {
    Expr& node = sums_[{part.number, part.age}];
    if (!node)
      node = read_sum(accesses_, storage_[part.number], part.age, row_,
                      row_.within_work(part.age).intersect_domain(work_.domain));
    return node;
  }

  Statement work_;
  const Statement& consumer_;
  const Row& row_;
  const std::vector<SumStorage>& storage_;
  std::vector<Access> accesses_;                       ///< The consumer's come first.
  std::map<std::pair<int, std::int64_t>, Expr> sums_;  ///< By number and age.
  std::vector<Stmt> body_;
};

}  // namespace

Expr read_sum(std::vector<Access>& accesses, const SumStorage& sum, std::int64_t age, const Row& row,
              const isl::map& forming) {
  isl::map cells = forming.apply_range(row.own_cell());
  if (sum.line) cells = side_by_side(constant_function(domain_rank(cells), *sum.line).as_map(), cells);
  accesses.push_back({.array = sum.array,
                      .lvalue = sum.array->element,
                      .cells = cells,
                      .text = age == 0 ? sum.name : fmt::format("{} {} ago", sum.name, age),
                      .reads = true});
  return access_node(sum.array->element->type, accesses.size() - 1);
}

SumProducers make_producers(Kernel& kernel, const Statement& consumer, const Row& row, const Sums& arithmetic,
                            const ColumnSums& plan, const std::vector<Access>& lines, bool is_fused) {
  SumProducers result{{}, storage_for(kernel, plan, arithmetic.type(), range_rank(row.own_cell()), is_fused)};
  for (int stage = 0; stage < std::ssize(plan.ages); ++stage) {
    StageBuilder builder(row.ahead(plan.ages[stage]), consumer, row, result.storage);
    for (int k = 0; k < std::ssize(plan.sums); ++k)
      if (plan.sums[k].stage == stage) builder.add(k, plan.sums[k], arithmetic, lines);
    result.statements.push_back(builder.finish());
  }
  return result;
}

}  // namespace floe
