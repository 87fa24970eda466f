#include "codegen/cuda/fixed_loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "codegen/cuda/barriers.h"

namespace floe::cuda {
namespace {

/// Twice the registers that a thread can fill with one array.
constexpr std::int64_t kMostFixedTrips = 256;
/// Rounds of a thread loop that are unrolled unasked, so that their loads are in flight together.
constexpr std::int64_t kMostUnrolledRounds = 16;

bool is_fixed(const Stmt& stmt) { return stmt->kind == StmtKind::Range && stmt->marks.is_entered; }

std::vector<Expr> conjuncts(const Expr& test) {
  if (!is_binary(test, {"&&"})) return {test};
  std::vector<Expr> all = conjuncts(test->operands[0]);
  all.append_range(conjuncts(test->operands[1]));
  return all;
}

/// A flag that holds the outcome of a test on data does not, and may change from one trip to the next.
bool compares_indices(const Expr& test) {
  if (is_logical(test)) return std::ranges::all_of(test->operands, compares_indices);
  return is_comparison(test) &&
         std::ranges::all_of(test->operands, [](const Expr& side) { return side->type == index_type(); });
}

/// Null for none.
Expr conjunction(const std::vector<Expr>& tests) {
  Expr all;
  for (const Expr& test : tests) all = all ? binary("&&", all, test) : test;
  return all;
}

Stmt under_tests(const std::vector<Expr>& tests, const Stmt& then, const Stmt& otherwise = {}) {
  return tests.empty() ? then : if_then(conjunction(tests), then, otherwise);
}

/// Bounds for index expressions while counters run from 0 to their last values.
class Extremes {
 public:
  std::map<Variable, std::int64_t> last;

  [[nodiscard]] bool varies(const Expr& expr) const {
    return contains(expr, [&](const Expr& part) { return last.contains(part->variable); });
  }

  /// A test without the counters that implies this one for all their values; null if none is found.
  [[nodiscard]] Expr always(const Expr& test) const {
    if (!varies(test)) return test;
    if (is_logical(test)) {
      const Expr first = always(test->operands[0]);
      const Expr second = always(test->operands[1]);
      if (first && second) return binary(test->text, first, second);
      return test->text == "&&" ? nullptr : first ? first : second;
    }
    if (!is_binary(test, {"<", "<=", ">", ">="}) || test->operands[0]->type != index_type()) return nullptr;
    const bool is_less = test->text[0] == '<';
    const Expr left = extreme(test->operands[0], is_less);
    const Expr right = extreme(test->operands[1], !is_less);
    return left && right ? index_binary(test->text, left, right) : nullptr;
  }

 private:
  [[nodiscard]] Expr extreme(const Expr& index, bool is_greatest) const {
    const std::vector<Expr>& operands = index->operands;
    if (!varies(index)) return index;
    if (index->variable) return integer(is_greatest ? last.at(index->variable) : 0);
    if (index->type != index_type() || index->kind == ExprKind::Conditional) return nullptr;
    const auto constant = index_constant(operands.back());
    if (is_binary(index, {"%"})) return constant ? integer(is_greatest ? *constant - 1 : 0) : nullptr;
    if (is_binary(index, {"*"}) && index_constant(operands[0]).value_or(-1) < 0) return nullptr;
    // What is left rises with each operand, but for what is subtracted. Divisors are positive constants.
    std::vector<Expr> bounds;
    for (const Expr& operand : operands) {
      const bool is_negated = index->text == "-" && &operand == &operands.back();
      if (!bounds.emplace_back(extreme(operand, is_greatest != is_negated))) return nullptr;
    }
    return simplify_index(with_operands(index, bounds));
  }
};

/// `value op bound`, where op is `<` or `>=`. As v < floor(x / d) + c is d (v - c + 1) <= x, no quotient is
/// left.
Expr compared(const std::string& op, const Expr& value, const Expr& bound) {
  const Expr quotient = is_binary(bound, {"+", "-"}) ? bound->operands[0] : bound;
  const auto offset = index_constant(index_subtract(bound, quotient));
  const bool divides =
      is_binary(quotient, {"/"}) || (quotient->callee && quotient->callee->name == "floe_floor_div");
  if (!divides || !offset || (op != "<" && op != ">=")) return index_binary(op, value, bound);
  return index_binary(op == "<" ? "<=" : ">",
                      index_multiply(quotient->operands[1], index_add(value, 1 - *offset)),
                      quotient->operands[0]);
}

struct Trips {
  Expr first;
  std::int64_t count = 0;
};

/// The least constant number of trips, from one of the loop's starts, that takes in all of its own.
std::optional<Trips> most_trips(const Stmt& loop) {
  std::optional<Trips> best;
  if (loop->marks.trips > 0 && loop->step == 1) best = Trips{integer(0), loop->marks.trips};
  const bool rises = loop->step > 0;
  const std::vector<Expr> starts = rises ? max_operands(loop->value) : min_operands(loop->value);
  if (starts.size() > 1 && std::abs(loop->step) > 1) return best;
  for (const Expr& start : starts) {
    for (const Expr& limit : rises ? min_operands(loop->limit) : max_operands(loop->limit)) {
      const auto span = index_constant(index_subtract(limit, start));
      const std::int64_t count = span ? (*span + loop->step + (rises ? -1 : 1)) / loop->step : 0;
      if (count > 0 && (!best || count < best->count)) best = Trips{start, count};
    }
  }
  return best;
}

class LoopFixer {
 public:
  LoopFixer(const Stmt& code, const std::map<Variable, std::int64_t>& threads) : threads_(threads) {
    visit_stmts(code, [&](const Stmt& stmt) {
      if (stmt->kind == StmtKind::Declare && stmt->variable->type->kind == TypeKind::Array)
        registers_.insert(stmt->variable);
    });
  }

  /// Outer loops go first, so that the bounds of inner ones are in terms of their new counters.
  [[nodiscard]] Stmt fixed(const Stmt& stmt) const {
    const Stmt own = stmt->kind == StmtKind::Range ? with_constant_range(stmt) : stmt;
    std::vector<Stmt> children = own->children;
    for (Stmt& child : children) child = fixed(child);
    return with_children(own, std::move(children));
  }

  [[nodiscard]] Stmt versioned(const Stmt& stmt) const {
    const auto is_open_ended = [](const Stmt& part) {
      return (part->kind == StmtKind::Range && !is_fixed(part)) || part->kind == StmtKind::For ||
             part->kind == StmtKind::DoWhile;
    };
    if (is_fixed(stmt) && !has_barrier(stmt) && !contains_stmt(stmt, is_open_ended))
      return with_fast_version(stmt);
    std::vector<Stmt> children = stmt->children;
    for (Stmt& child : children) child = versioned(child);
    const bool is_busy = stmt->kind == StmtKind::Range && !is_fixed(stmt) && stmt->step > 0 &&
                         (has_barrier(stmt) || stmt->marks.unroll > 1) &&
                         !contains_stmt(stmt->children[0], is_open_ended);
    if (is_busy) return with_steady_trips(stmt, children[0]);
    return with_children(stmt, std::move(children));
  }

 private:
  [[nodiscard]] bool subscripts_registers(const Stmt& loop) const {
    bool found = false;
    visit_exprs(loop, [&](const Expr& expr) {
      found = found || (expr->kind == ExprKind::Index && registers_.contains(root_variable(expr)) &&
                        mentions(expr->operands[1], loop->variable));
    });
    return found;
  }

  [[nodiscard]] Stmt with_constant_range(const Stmt& loop) const {
    const auto trips = most_trips(loop);
    if (!trips || trips->count > kMostFixedTrips) return loop;
    const LoopMarks& marks = loop->marks;
    if (marks.lanes == 1 && marks.unroll < trips->count && !subscripts_registers(loop) &&
        (marks.trips == 0 || trips->count > kMostUnrolledRounds))
      return loop;
    const bool is_plain = index_constant(trips->first) == 0 && loop->step == 1;
    const Variable counter = make_variable((is_plain ? "" : "d") + loop->variable->name, index_type());
    const Expr value = index_add(trips->first, index_multiply(integer(loop->step), reference(counter)));
    const Extremes own{{{counter, trips->count - 1}}};
    std::vector<Expr> tests;
    const bool rises = loop->step > 0;
    for (const Expr& start : rises ? max_operands(loop->value) : min_operands(loop->value))
      if (index_constant(index_subtract(start, trips->first)) != 0)
        tests.push_back(compared(rises ? ">=" : "<=", value, start));
    for (const Expr& limit : rises ? min_operands(loop->limit) : max_operands(loop->limit))
      tests.push_back(compared(rises ? "<" : ">", value, limit));
    std::erase_if(tests, [&](const Expr& test) { return equal(own.always(test), integer(1)); });
    StmtNode node = *range(counter, integer(0), integer(trips->count), 1,
                           under_tests(tests, substitute_index(loop->children[0], loop->variable, value)));
    node.marks = {.unroll = static_cast<int>(trips->count), .lanes = marks.lanes, .is_entered = true};
    node.comment = loop->comment;
    return make_stmt(std::move(node));
  }

  /// A test of the thread alone has the same outcome in every tile, so it stays in both versions.
  [[nodiscard]] bool tells_tiles_apart(const Expr& test, const std::set<Variable>& inner) const {
    const auto is_data = [&](const Expr& part) {
      return inner.contains(part->variable) || part->kind == ExprKind::Index ||
             part->kind == ExprKind::Member || part->kind == ExprKind::Unary || part->location.file;
    };
    const auto is_outer = [&](const Expr& part) {
      return part->variable && !threads_.contains(part->variable);
    };
    return compares_indices(test) && !contains(test, is_data) && contains(test, is_outer);
  }

  /// Of two bounds on one index, only the tighter is needed.
  static void add_test(std::vector<Expr>& tests, const Expr& test) {
    const auto slack = [](const Expr& own) -> Expr {
      if (!is_binary(own, {"<", "<=", ">", ">="})) return nullptr;
      const int larger = own->text[0] == '<' ? 1 : 0;
      return index_add(index_subtract(own->operands[larger], own->operands[1 - larger]),
                       own->text.size() == 1 ? -1 : 0);
    };
    for (Expr& known : tests) {
      const auto gap = slack(test) && slack(known) ? index_constant(index_subtract(slack(test), slack(known)))
                                                   : std::nullopt;
      if (gap && *gap < 0) known = test;
      if (gap || equal(known, test)) return;
    }
    tests.push_back(test);
  }

  [[nodiscard]] Stmt with_fast_version(const Stmt& nest) const {
    const auto [conditions, fast] = without_tests(nest, {});
    return under_tests(conditions, fast, rolled_up(nest));
  }

  /// Runs the trips that need no tests in a loop of their own, which keeps its values in the same registers.
  /// The last trip is left to the general code. Around a barrier, all threads must choose alike.
  [[nodiscard]] Stmt with_steady_trips(const Stmt& loop, const Stmt& general) const {
    auto [conditions, fast] =
        without_tests(loop->children[0], has_barrier(loop) ? Extremes{threads_} : Extremes{});
    if (conditions.empty()) return with_children(loop, {general});
    const Expr counter = reference(loop->variable);
    add_test(conditions, index_binary("<", index_add(counter, loop->step), loop->limit));
    const Stmt steady = make_stmt({.kind = StmtKind::For,
                                   .value = assign("+=", counter, integer(loop->step)),
                                   .condition = conjunction(conditions),
                                   .children = {block({fast})},
                                   .marks = {.unroll = loop->marks.unroll},
                                   .comment = "Full tiles."});
    StmtNode outer = *with_children(loop, {block({steady, general})});
    outer.marks.unroll = 1;
    return make_stmt(std::move(outer));
  }

  /// The code without the tests that surely hold under the conditions, for all values of the counters.
  [[nodiscard]] std::pair<std::vector<Expr>, Stmt> without_tests(const Stmt& nest, Extremes counters) const {
    std::set<Variable> inner;
    visit_stmts(nest, [&](const Stmt& stmt) {
      if (is_fixed(stmt)) counters.last[stmt->variable] = stmt->limit->value - 1;
      if (stmt->kind == StmtKind::Declare) inner.insert(stmt->variable);
    });
    std::vector<Expr> conditions;
    const Stmt fast = rewrite_stmts(nest, [&](const Stmt& stmt) {
      // A test with two branches tells apart cases that both occur.
      if (stmt->kind != StmtKind::If || stmt->condition->location.file ||
          !stmt->children[1]->children.empty())
        return stmt;
      std::vector<Expr> left = conjuncts(stmt->condition);
      std::erase_if(left, [&](const Expr& test) {
        const Expr sure = counters.always(test);
        if (sure && tells_tiles_apart(sure, inner)) add_test(conditions, sure);
        return sure && (tells_tiles_apart(sure, inner) || equal(sure, integer(1)));
      });
      return under_tests(left, stmt->children[0]);
    });
    return {conditions, fast};
  }

  /// The version for the edges is kept short.
  [[nodiscard]] Stmt rolled_up(const Stmt& nest) const {
    return rewrite_stmts(nest, [&](const Stmt& stmt) {
      if (!is_fixed(stmt) || subscripts_registers(stmt) || !contains_stmt(stmt->children[0], is_fixed))
        return stmt;
      StmtNode node = *stmt;
      node.marks.unroll = 1;
      return make_stmt(std::move(node));
    });
  }

  const std::map<Variable, std::int64_t>& threads_;
  std::set<Variable> registers_;
};

}  // namespace

Stmt with_fixed_loops(const Stmt& code, const std::map<Variable, std::int64_t>& threads) {
  const LoopFixer fixer(code, threads);
  return block({fixer.versioned(fixer.fixed(code))});
}

Stmt with_unroll_pragmas(const Stmt& code) {
  return rewrite_stmts(code, [](const Stmt& stmt) {
    if (stmt->marks.unroll == 1 && !is_fixed(stmt)) return stmt;
    const bool is_whole = is_fixed(stmt) && stmt->marks.unroll == stmt->limit->value;
    return directive(is_whole ? "#pragma unroll" : fmt::format("#pragma unroll {}", stmt->marks.unroll),
                     stmt);
  });
}

}  // namespace floe::cuda
