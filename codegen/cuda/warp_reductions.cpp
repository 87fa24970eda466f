#include "codegen/cuda/warp_reductions.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/cuda/runtime.h"
#include "codegen/reductions.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "polyhedral/overlap.h"
#include "polyhedral/storage.h"

namespace floe::cuda {
namespace {

Expr access_at(const Statement& statement, int number) {
  return make_expr(
      {.kind = ExprKind::Access, .type = statement.accesses[number].array->element->type, .value = number});
}

/// { instance -> the values of `depth` loops, then the coordinates of its thread }.
isl::map position_of(const Statement& statement, int depth) {
  return side_by_side(loop_values(statement, depth), tuple_map(rank_of(statement.domain), statement.thread));
}

class Reducer {
 public:
  Reducer(DeviceModel& model, const Launch& launch)
      : kernel_(model.kernel), launch_(launch), body_(model.body_of(launch)) {}

  void run() {
    for (const Array& array : std::vector(kernel_.arrays)) {
      if (!is_contended(array)) continue;
      gather(body_, launch_.body_depth(), array, true);
      if (is_contended(array)) make_atomic(array);
    }
    // Another order may overflow on the way.
    for_each_statement(body_, [](Statement& statement) {
      rewrite_updates(statement, [](const Stmt& stmt, const Update& update, const Access&) {
        return is_integer(update.target->type) ? evaluate(fold_into(update)) : stmt;
      });
    });
  }

 private:
  [[nodiscard]] bool is_free_update(const Access& access, const Array& array) const {
    return access.array == array && access.fold && array->element->type->bytes >= int_type()->bytes &&
           (kernel_.may_reassociate || access.may_reassociate || is_integer(array->element->type));
  }

  /// Whether two threads of one launch update a cell of it.
  [[nodiscard]] bool is_contended(const Array& array) const {
    std::vector<std::pair<Placement, const Access*>> updates;
    for (const Placement& place : placements(body_))
      for (const Access& access : place.statement->accesses)
        if (is_free_update(access, array)) updates.emplace_back(place, &access);
    for (const auto& [a, x] : updates) {
      for (const auto& [b, y] : updates) {
        const auto all = meetings(kernel_, *a.statement, *x, *b.statement, *y);
        if (!all) continue;
        const isl::map pairs = in_same_iteration(a, b, *all, launch_.depth);
        if (crosses_threads(pairs, *a.statement, *b.statement, launch_.shape) ||
            !pairs.is_subset(in_same_iteration(a, b, pairs, launch_.body_depth())))
          return true;
      }
    }
    return false;
  }

  /// What goes before and after a loop.
  struct Frame {
    Nodes before;
    Nodes after;
  };

  /// `is_converged`: the lanes of a warp reach these nodes equally often.
  void gather(Nodes& nodes, int depth, const Array& array, bool is_converged) {
    for (Node& node : std::exchange(nodes, {})) {
      Frame frame;
      if (Loop* loop = node.loop()) {
        if (only_updates(*loop, array)) gather_around(*loop, depth, array, is_converged, frame);
        gather(loop->body, depth + 1, array, is_converged && !loop->depends_on_data());
      }
      nodes.append_range(frame.before);
      nodes.push_back(std::move(node));
      nodes.append_range(frame.after);
    }
  }

  [[nodiscard]] bool only_updates(const Loop& loop, const Array& array) const {
    std::set<std::optional<Fold>> folds;
    for_each_statement(loop.body, [&](const Statement& statement) {
      for (const Access& access : statement.accesses)
        if (access.array == array) folds.insert(is_free_update(access, array) ? access.fold : std::nullopt);
    });
    return folds.size() == 1 && *folds.begin() && !has_alias(kernel_, array);
  }

  void gather_around(Loop& loop, int depth, const Array& array, bool is_converged, Frame& frame) {
    for_each_statement(loop.body, [&](Statement& statement) {
      for (Access& access : statement.accesses) {
        if (access.array != array || !access.is_affine || access.offsets) continue;
        const isl::map target = position_of(statement, depth).reverse().apply_range(access.cells).coalesce();
        if (target.is_single_valued()) add_partial(statement, access, target, is_converged, frame);
      }
    });
  }

  /// The lanes along x that can combine their results: all of a row, or of each warp in it. 1 if none can.
  [[nodiscard]] int shuffle_width(const Statement& statement, const isl::map& without_x) const {
    const int row = launch_.shape[0];
    const bool is_regular = row % kWarp == 0 || std::has_single_bit(static_cast<unsigned>(row));
    return statement.thread_row == 0 && is_regular && without_x.is_single_valued() ? std::min(row, kWarp) : 1;
  }

  void add_partial(const Statement& statement, Access& update, isl::map target, bool is_converged,
                   Frame& frame) {
    const int rank = domain_rank(target);
    const int depth = rank - static_cast<int>(statement.thread.size());
    const isl::pw_aff x = coordinate(rank, depth);
    const isl::map without_x = isl::manage(isl_map_eliminate(target.copy(), isl_dim_in, depth, 1));
    const bool varies_in_x = !target.domain().is_subset(x.eq_set(constant_function(rank, 0)));
    const int width = is_converged && varies_in_x ? shuffle_width(statement, without_x) : 1;
    if (width > 1)
      target =
          without_x.intersect_domain(x.ge_set(constant_function(rank, 0))
                                         .intersect(x.lt_set(constant_function(rank, launch_.shape[0]))));

    const Fold fold = update.fold.value_or(Fold::Sum);
    const Type type = update.array->element->type;
    const Array partial =
        make_temporary(kernel_, identifier_from(update.array->name) + "_partial", type, rank);
    Statement clear = statement_over(kernel_, target.domain(), depth);
    clear.thread = coordinates(rank, depth, rank - depth);
    clear.thread_row = statement.thread_row;
    clear.accesses = {{.array = partial,
                       .lvalue = partial->element,
                       .cells = all_tuples(rank).identity(),
                       .reads = true,
                       .writes = true}};
    const Expr own = access_at(clear, 0);
    clear.body = evaluate(assign("=", own, identity_of(fold, type)));
    frame.before.emplace_back(clear);

    Statement combine = clear;
    combine.body =
        evaluate(assign("=", own, call_with_fold("floe_across_lanes", fold, type, {own, integer(width)})));
    if (width > 1) frame.after.emplace_back(std::move(combine));
    const bool is_sure =
        std::ranges::none_of(statement.guards, &Guard::is_test) &&
        (update.array->kind == ArrayKind::Temporary ||
         statement.domain.apply(update.cells).is_subset(existing_cells(kernel_, update.array)));
    frame.after.emplace_back(merge(std::move(clear), update, target, width, is_sure));
    update = {.array = partial,
              .lvalue = partial->element,
              .cells = position_of(statement, depth),
              .reads = true,
              .writes = true,
              .fold = fold};
  }

  /// Unless the target surely exists, it is left alone where the source had nothing to add.
  [[nodiscard]] Statement merge(Statement statement, Access update, const isl::map& target, int width,
                                bool is_sure) {
    const int rank = rank_of(statement.domain);
    if (width > 1)
      statement.domain =
          statement.domain.intersect(statement.thread[0].mod(kWarp).eq_set(constant_function(rank, 0)));
    const isl::pw_multi_aff cell = target.as_pw_multi_aff();
    update.lvalue = update.array->element;
    for (int k = 0; k < update.array->rank(); ++k)
      update.lvalue =
          substitute_index(update.lvalue, update.array->subscripts[k],
                           value_expr(cell.at(k), names_of(kernel_.parameters), statement.counters));
    update.cells = target;
    update.separations.clear();
    const Fold fold = update.fold.value_or(Fold::Sum);
    statement.accesses.push_back(std::move(update));
    const Expr own = access_at(statement, 0);
    const Expr has_terms = fold == Fold::NumberMin || fold == Fold::NumberMax
                               ? binary("==", own, own)
                               : binary("!=", own, identity_of(fold, own->type));
    const Update merging{fold, access_at(statement, 1), own};
    statement.body = evaluate(fold_into(merging));
    merges_[statement.body->value] = merging;
    if (!is_sure) statement.body = if_then(has_terms, statement.body);
    return statement;
  }

  static Stmt atomically(const Update& update, const Access& target) {
    const Type& type = update.target->type;
    const std::vector<Expr> arguments{unary("&", update.target), cast_to(type, update.term)};
    if (update.fold != Fold::Sum)
      return evaluate(call_with_fold("floe_fold_atomically", update.fold, type, arguments));
    return evaluate(target.is_affine ? call_runtime("floe_add_atomically", void_type(), arguments)
                                     : call_with_fold("floe_add_by_runs", update.fold, type, arguments));
  }

  void make_atomic(const Array& array) {
    for_each_statement(body_, [&](Statement& statement) {
      for (Access& access : statement.accesses) access.is_atomic |= is_free_update(access, array);
      statement.body = rewrite_stmts(statement.body, [&](const Stmt& stmt) {
        const auto update = merges_.contains(stmt->value)        ? merges_.at(stmt->value)
                            : stmt->kind == StmtKind::Expression ? as_update(stmt->value)
                                                                 : std::nullopt;
        const bool is_chosen = update && update->target->kind == ExprKind::Access &&
                               statement.accesses[update->target->value].is_atomic;
        return is_chosen ? atomically(*update, statement.accesses[update->target->value]) : stmt;
      });
      require_no_plain_update(statement);
    });
  }

  static void require_no_plain_update(const Statement& statement) {
    visit_exprs(statement.body, [&](const Expr& expr) {
      if (!is_store(expr) || expr->operands[0]->kind != ExprKind::Access) return;
      const Access& target = statement.accesses[expr->operands[0]->value];
      if (target.is_atomic)
        throw Refusal("this update of " + target.text + " cannot be made atomic", target.location);
    });
  }

  Kernel& kernel_;
  const Launch& launch_;
  Nodes& body_;
  std::map<Expr, std::optional<Update>> merges_;  ///< `as_update` does not know all that `fold_into` writes.
};

}  // namespace

void make_reductions_safe(DeviceModel& model, const Launch& launch) { Reducer(model, launch).run(); }

}  // namespace floe::cuda
