#include "polyhedral/extract/walk.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/extract/arrays.h"
#include "polyhedral/extract/counted_loop.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/extract/periodic.h"
#include "polyhedral/extract/ragged_loop.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/nest.h"

namespace floe {
namespace {

constexpr int kDeepestNest = 24;

/// What surrounds the code being read.
struct Surroundings {
  Scope scope;
  std::vector<Guard> guards = {};
  std::vector<Bound> bounds = {};
  std::vector<Expr> predicates = {};  ///< Those that each statement must test, outermost first.
  std::vector<Array> exits = {};      ///< The tokens of the pinned loops.
};

bool has_loops(const Stmt& stmt) { return contains_stmt(stmt, is_loop); }

/// Its counter, or else the variable that its step changes.
std::string loop_name(const Stmt& loop) {
  if (const auto increment = counter_of(loop)) return increment->variable->name;
  for (const Expr& part : comma_parts(loop->value))
    if (is_store(part) && part->operands[0]->variable) return part->operands[0]->variable->name;
  return "while";
}

class Walker {
 public:
  Walker(Kernel& kernel, const Nested& source, Stores& stores, PointerTables& tables)
      : kernel_(kernel),
        stores_(stores),
        reader_(kernel, stores),
        values_(stores, tables),
        source_(source.code),
        premises_(source.premises) {}

  void run() {
    name_statements(source_);
    values_.tables().declare_in(kernel_);
    for (const auto& [variable, value] : kernel_.region->known_on_entry) assume_value(variable, value);
    walk(source_, {{{}, all_tuples(0)}}, kernel_.body);
    build_arrays(kernel_, drafts_, declared_, reader_, stores_);
    record_source_accesses();
    for_each_statement(kernel_.body, [&](Statement& statement) {
      const std::vector<Access> tokens = std::move(statement.accesses);
      statement.accesses = drafts_[draft_numbers_.at(statement.id)].statement.accesses;
      statement.accesses.append_range(tokens);
    });
  }

 private:
  void name_statements(const Stmt& stmt) {
    if (stmt->kind == StmtKind::Expression || (stmt->kind == StmtKind::Declare && stmt->value))
      names_.emplace(stmt.get(), fmt::format("S{}", names_.size()));
    for (const Stmt& child : stmt->children) name_statements(child);
  }

  void assume_value(const Variable& variable, std::int64_t value) {
    const bool may_change = stores_.may_change({variable});
    const auto parameter =
        may_change ? std::nullopt : reader_.value(reference(variable), {{}, all_tuples(0)});
    if (parameter)
      kernel_.context = kernel_.context.intersect(parameter->eq_set(constant_function(0, value)).params());
    if (may_change || variable->type->is_const) values_.set(variable, cast(variable->type, integer(value)));
  }

  void walk(const Stmt& stmt, const Surroundings& around, Nodes& out) {
    if (stmt->kind == StmtKind::Block) {
      for (const Stmt& child : stmt->children) walk(child, around, out);
    } else if (stmt->kind == StmtKind::If) {
      walk_if(stmt, around, out);
    } else if (is_loop(stmt)) {
      walk_loop(stmt, around, out);
    } else {
      if (stmt->kind == StmtKind::Declare && !kernel_.region->named_after.contains(stmt->variable))
        declared_[stmt->variable] = around.scope.rank();
      add_statement(stmt, around, out);
      if (stmt->kind == StmtKind::Declare) read_as_table(stmt);
    }
  }

  /// `double *buf[2] = {a, b};` is the table of a and b, if its entries never change.
  void read_as_table(const Stmt& declaration) {
    const Variable& variable = declaration->variable;
    const Expr& list = declaration->value;
    const auto sets_entry = [&](const Path& path) { return path.root == variable && path.steps.size() == 1; };
    if (!list || variable->type->kind != TypeKind::Array || variable->is_addressed ||
        variable->type->element->kind != TypeKind::Pointer || list->operands.empty() ||
        list->text.contains('=') || std::ranges::any_of(stores_in(source_), sets_entry))
      return;
    const std::vector<Expr> entries = values_.tables().entries_for(values_.resolved(list)->operands, stores_);
    for (int k = 0; k < std::ssize(entries); ++k)
      if (index_constant(entries[k]->operands[1]) != k) return;
    if (!entries.empty()) values_.bind_counter(variable, entries[0]->operands[0]);
  }

  Draft& add_draft(const Stmt& stmt, const Surroundings& around, Values& values) {
    Draft& draft = drafts_.emplace_back(read_statement(stmt, around.scope, values, reader_, stores_));
    draft.statement.guards = around.guards;
    draft.statement.bounds = around.bounds;
    return draft;
  }

  /// Records what a bound or an affine condition reads, which no statement of the model does.
  void note_reads(const Expr& expr, const Surroundings& around) {
    Values values = values_;
    add_draft(evaluate(values.resolved(expr)), around, values);
  }

  void add_statement(const Stmt& stmt, const Surroundings& around, Nodes& out) {
    assigned_.merge(variables_set_in(stmt));
    Statement statement = add_draft(stmt, around, values_).statement;
    if (statement.body->kind == StmtKind::Block && statement.body->children.empty()) return;
    statement.id = kernel_.new_id();
    draft_numbers_[statement.id] = drafts_.size() - 1;
    const int rank = around.scope.rank();
    statement.transform = coordinates(rank, 0, rank);
    statement.is_header = is_loop(stmt);
    visit_stmts(stmt, [&](const Stmt& part) {
      if (const auto name = names_.find(part.get()); name != names_.end())
        statement.names.push_back(name->second);
    });
    for (auto predicate = around.predicates.rbegin(); predicate != around.predicates.rend(); ++predicate)
      add_test(*predicate, around, statement);
    add_exit_tokens(stmt, around, statement);
    out.emplace_back(std::move(statement));
  }

  /// Puts the statement, whose draft is the last, under a predicate.
  void add_test(const Expr& predicate, const Surroundings& around, Statement& statement) {
    Draft test = read_statement(evaluate(predicate), around.scope, values_, reader_, stores_);
    std::vector<Mention>& mentions = drafts_.back().mentions;
    const Expr condition = rewrite(test.statement.body->value, [&](const Expr& part) {
      return part->kind == ExprKind::Access
                 ? make_expr({.kind = ExprKind::Access, .type = part->type, .value = std::ssize(mentions)})
                 : part;
    });
    mentions.push_back(std::move(test.mentions.front()));
    statement.body = if_then(condition, statement.body);
  }

  /// Whatever may end a pinned loop's trip writes its token, and all else in it reads that.
  static void add_exit_tokens(const Stmt& stmt, const Surroundings& around, Statement& statement) {
    const bool may_leave =
        is_loop(stmt) || jumps_out(stmt, StmtKind::Break) || jumps_out(stmt, StmtKind::Continue);
    const int rank = around.scope.rank();
    for (const Array& token : around.exits) {
      const bool writes = may_leave && token == around.exits.back();
      statement.accesses.push_back({.array = token,
                                    .lvalue = nullptr,
                                    .cells = tuple_map(rank, coordinates(rank, 0, token->rank())),
                                    .text = writes ? token->name : "the loop's body",
                                    .reads = true,
                                    .writes = writes,
                                    .location = stmt->location});
    }
  }

  void walk_branches(const Stmt& stmt, const Expr& condition, const Surroundings& then,
                     const Surroundings& otherwise, Nodes& out) {
    Values other = values_;
    walk(stmt->children[0], then, out);
    std::swap(other, values_);
    walk(stmt->children[1], otherwise, out);
    values_.join(condition, other, Values(values_));
  }

  void walk_if(const Stmt& stmt, const Surroundings& around, Nodes& out) {
    values_.forget_set_in(evaluate(stmt->condition));
    const Expr condition = values_.resolved(stmt->condition);
    const Outcomes outcomes = reader_.outcomes(condition, around.scope);
    if (!outcomes.is_exact && !has_loops(stmt)) return add_statement(stmt, around, out);
    Surroundings then = around;
    Surroundings otherwise = around;
    then.scope.where = outcomes.may_hold;
    otherwise.scope.where = outcomes.may_fail;
    if (outcomes.is_exact) {
      note_reads(stmt->condition, around);
    } else {
      // The outcome goes into a temporary that each statement tests, which leaves the loops free to move.
      const Variable outcome = make_variable("is_taken", int_type());
      stores_.add_store({outcome});
      const bool is_int = same_type(stmt->condition->type, int_type());
      walk(declare(outcome, is_int ? stmt->condition : unary("!", unary("!", stmt->condition))), around, out);
      put_under(reference(outcome), then);
      put_under(unary("!", reference(outcome)), otherwise);
    }
    walk_branches(stmt, condition, then, otherwise, out);
  }

  void put_under(const Expr& predicate, Surroundings& around) {
    around.predicates.push_back(predicate);
    around.guards.push_back({kernel_.new_id(), around.scope.rank(), true});
    around.scope.is_certain = false;
  }

  Expr first_value(const Stmt& loop, const Surroundings& around) {
    const auto increment = counter_of(loop);
    if (!increment || !stores_.is_only_named(increment->variable)) return nullptr;
    const Variable& counter = increment->variable;
    if (Expr known = values_.value_of(counter)) return known;
    return around.scope.rank() == 0 && !assigned_.contains(counter) ? reader_.value_on_entry(counter)
                                                                    : nullptr;
  }

  void walk_loop(const Stmt& stmt, const Surroundings& around, Nodes& out) {
    if (around.scope.rank() == kDeepestNest)
      throw Refusal(fmt::format("loops are nested more than {} deep", kDeepestNest), stmt->location);
    const Stmt inits = block({stmt->init});
    for (const Stmt& init : inits->children) {
      if (init->kind != StmtKind::Expression)
        walk(init, around, out);
      else
        for (const Expr& part : comma_parts(init->value)) walk(evaluate(part), around, out);
    }
    const Expr first = first_value(stmt, around);
    const Values before = values_;
    values_.forget_set_in(stmt);
    assigned_.merge(variables_set_in(stmt));
    require_premise(stmt, around);
    const Values throughout = values_;
    const auto counted = as_counted_loop(stmt, first, around.scope, values_, reader_);
    Loop loop = new_loop(kernel_, loop_name(stmt));
    loop.location = stmt->location;
    loop.was_parallel = stmt->marks.parallel;
    const auto periodic =
        counted ? PeriodicVariables(counted->body, before, reader_, stores_) : PeriodicVariables();
    // Under a test on data, its bounds might be evaluated where the source does not reach them.
    const auto ragged = counted || !around.predicates.empty()
                            ? std::nullopt
                            : as_ragged_loop(stmt, first, around.scope, values_, reader_, stores_);
    if (counted) {
      fill_counted(stmt, *counted, periodic, around, loop);
    } else if (ragged) {
      note_bounds(*ragged, around, out);
      fill_ragged(*ragged, around, loop);
    } else {
      fill_pinned(stmt, around, loop);
    }
    out.emplace_back(std::move(loop));
    values_ = throughout;
    if (ragged && is_counter_read_later(stmt, ragged->source))
      add_statement(evaluate(assign("=", reference(ragged->source), ragged->last)), around, out);
    if (counted) set_final_value(stmt, *counted, around, out);
    if (counted && !periodic.is_empty()) set_final_values(periodic, *counted, around, out);
  }

  /// Where the loop is the outermost of a nest that stands for a flat loop.
  void require_premise(const Stmt& loop, const Surroundings& around) {
    const auto found = premises_.find(loop->init ? loop->init->variable : nullptr);
    if (found == premises_.end()) return;
    for (const Expr& condition : found->second.conditions) {
      const Outcomes outcomes = reader_.outcomes(values_.resolved(condition), around.scope);
      if (!outcomes.is_exact ||
          !reader_.rule_out(outcomes.may_fail, around.scope.where, found->second.failure, true))
        throw Refusal(
            "this loop cannot become a nest, since no test on entry can show that its rows are whole",
            loop->location);
    }
  }

  void fill_counted(const Stmt& stmt, const CountedLoop& counted, const PeriodicVariables& periodic,
                    Surroundings around, Loop& loop) {
    const Variable& source = counted.increment.variable;
    loop.is_descending = counted.increment.step < 0;
    around.scope = counted.inside;
    values_.bind_counter(source, in_source_type(source->type, reference(around.scope.counters.back())));
    Surroundings tested = around;
    tested.scope.where = counted.inside.where.unite(counted.exits);
    const bool loads = contains(values_.resolved(stmt->condition), [](const Expr& part) {
      const auto path = path_of(part);
      return path && (path->is_in_memory() || !path->steps.empty());
    });
    if (loads)
      note_reads(rewrite(stmt->condition,
                         [](const Expr& part) { return is_store(part) ? part->operands[0] : part; }),
                 tested);
    if (!periodic.is_empty())
      for (const auto& [variable, value] : periodic.carried_after(index_at(counted.trips, around.scope)))
        values_.bind_counter(variable, value);
    for (const Stmt& child : counted.body->children)
      if (!periodic.absorb(child, values_)) walk(child, around, loop.body);
  }

  /// The tests on entry find an irregular access's extent through a statement that holds it.
  void note_bounds(const RaggedLoop& ragged, const Surroundings& around, Nodes& out) {
    const auto is_irregular = [&](const Expr& part) {
      return part->kind == ExprKind::Index && !reader_.value(part->operands[1], around.scope);
    };
    for (const Expr& end : ragged.source_bounds)
      contains(end, is_irregular) ? add_statement(evaluate(cast(void_type(), end)), around, out)
                                  : note_reads(end, around);
  }

  void fill_ragged(const RaggedLoop& ragged, Surroundings around, Loop& loop) {
    loop.is_ragged = true;
    loop.is_descending = ragged.is_descending;
    around.scope = ragged.inside;
    around.guards.push_back({loop.id, around.scope.rank()});
    around.bounds.append_range(ragged.bounds);
    const Variable& counter = around.scope.counters.back();
    reader_.treat_as_data(counter);
    values_.bind_counter(ragged.source, in_source_type(ragged.source->type, reference(counter)));
    walk(ragged.body, around, loop.body);
  }

  void fill_pinned(const Stmt& stmt, Surroundings around, Loop& loop) {
    const int depth = around.scope.rank();
    loop.is_pinned = true;
    around.exits.push_back(add_token(kernel_, ArrayKind::Exit, "the exit from loop " + loop.name, depth));
    around.scope.counters.push_back(make_variable(loop.name + "_trip", index_type()));
    around.scope.where = extended(around.scope.where, 1)
                             .intersect(coordinate(depth + 1, depth).ge_set(constant_function(depth + 1, 0)));
    around.scope.is_certain = false;
    around.guards.push_back({loop.id, depth + 1});
    add_statement(make_stmt({.kind = stmt->kind,
                             .value = stmt->value,
                             .condition = stmt->condition,
                             .children = {block({})},
                             .location = stmt->location}),
                  around, loop.body);
    around.predicates.clear();
    walk(stmt->children[0], around, loop.body);
  }

  [[nodiscard]] bool is_counter_read_later(const Stmt& loop, const Variable& source) const {
    const bool is_local_to_loop =
        contains_stmt(loop->init, [&](const Stmt& part) { return part->variable == source; });
    return !is_local_to_loop && (kernel_.region->live_after.contains(source) || Path{source}.is_in_memory() ||
                                 is_used_outside_its_loops(source_, source));
  }

  /// The model's counter is its own, so the source's is assigned its last value where anything may read that.
  void set_final_value(const Stmt& stmt, const CountedLoop& counted, const Surroundings& around, Nodes& out) {
    const Variable& source = counted.increment.variable;
    if (!is_counter_read_later(stmt, source)) return;
    const isl::pw_aff last = least_output(as_relation(counted.exits, around.scope.rank()), 0);
    const Expr value = value_expr(last, names_of(kernel_.parameters), around.scope.counters);
    const Expr typed = out_of_range(last, source->type).is_empty() || source->type->is_signed
                           ? in_source_type(source->type, value)
                           : cast(source->type, value);
    add_statement(evaluate(assign("=", reference(source), typed)), around, out);
  }

  [[nodiscard]] Expr index_at(const isl::pw_aff& function, const Scope& scope) const {
    return value_expr(function.gist(scope.where), names_of(kernel_.parameters), scope.counters);
  }

  /// Those that nothing reads are cleared away later.
  void set_final_values(const PeriodicVariables& periodic, const CountedLoop& counted, Surroundings around,
                        Nodes& out) {
    const int rank = around.scope.rank();
    std::vector<isl::pw_aff> exit = coordinates(rank, 0, rank);
    exit.push_back(least_output(as_relation(counted.exits, rank), 0));
    const isl::pw_aff trips = compose(counted.trips, rank, exit);
    const auto store = [&](const Assignment& last) {
      add_statement(evaluate(assign("=", reference(last.target), last.value)), around, out);
    };
    std::ranges::for_each(periodic.carried_after(index_at(trips, around.scope)), store);
    const Values without_temporaries = values_;
    around.scope = around.scope.within(trips.gt_set(constant_function(rank, 0)));
    std::ranges::for_each(periodic.temporaries_after(index_at(trips, around.scope)), store);
    values_ = without_temporaries;
  }

  void record_source_accesses() {
    std::vector<Access> all;
    for (const Draft& draft : drafts_) {
      for (Access access : draft.statement.accesses) {
        access.is_certain = access.is_certain && draft.statement.guards.empty();
        if (access.lvalue && access.array->kind != ArrayKind::Temporary) all.push_back(std::move(access));
      }
    }
    kernel_.source_accesses = std::make_shared<const std::vector<Access>>(std::move(all));
  }

  Kernel& kernel_;
  Stores& stores_;
  AffineReader reader_;
  Values values_;
  Stmt source_;
  const std::map<Variable, Premise>& premises_;
  std::map<const StmtNode*, std::string> names_;
  std::vector<Draft> drafts_;
  std::map<int, std::size_t> draft_numbers_;
  DeclarationDepths declared_;
  std::set<Variable> assigned_;  ///< By the code read so far.
};

}  // namespace

void model_region(Kernel& kernel, const Nested& source, Stores& stores, PointerTables& tables) {
  Walker(kernel, source, stores, tables).run();
}

}  // namespace floe
