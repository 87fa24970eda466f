#include "transforms/stencil/gather.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "ast/build.h"
#include "ast/literals.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/footprint.h"
#include "polyhedral/isl.h"
#include "transforms/stencil/assembly.h"
#include "transforms/stencil/cells.h"
#include "transforms/stencil/weights.h"
#include "transforms/stencil/window.h"

namespace floe {
namespace {

/// A temporary's value is repeated at each use, so a chain of them could grow exponentially.
constexpr std::size_t kMostNodes = 40'000;

using Visits = std::vector<Visit>;

std::size_t size_of(const Expr& expr) {
  std::size_t size = 1;
  for (const Expr& operand : expr->operands) size += size_of(operand);
  return size;
}

/// What a statement assigns to, if that is one known cell and it does nothing else.
const Access* target_of(const Statement& statement) {
  const Expr& store = statement.body->value;
  if (statement.body->kind != StmtKind::Expression || store->kind != ExprKind::Assign ||
      store->operands[0]->kind != ExprKind::Access || !is_arithmetic(store->type) ||
      std::ranges::any_of(store->operands, has_side_effects) || store->text.size() > 2 ||
      std::ranges::count(statement.accesses, true, &Access::writes) != 1 ||
      std::ranges::contains(statement.accesses, nullptr, &Access::lvalue))
    return nullptr;
  const Access& target = statement.accesses[store->operands[0]->value];
  return target.is_affine ? &target : nullptr;
}

bool touches(const Statement& statement, const Array& array, bool Access::* how) {
  return std::ranges::any_of(statement.accesses,
                             [&](const Access& access) { return access.array == array && access.*how; });
}

bool has_piece(const std::vector<Statement>& statements, const Statement& piece) {
  return std::ranges::any_of(statements, [&](const Statement& other) { return is_same_piece(other, piece); });
}

void add_piece(std::vector<Statement>& statements, const Statement& piece) {
  if (!has_piece(statements, piece)) statements.push_back(piece);
}

/// Follows the assignments of one iteration. A value is an expression in reads of what memory holds now.
class Evaluator {
 public:
  Evaluator(const Kernel& kernel, const Loop& loop, const Statement& model)
      : kernel_(kernel), loop_(loop), model_(model) {}

  /// Takes note of a statement that stays where it is.
  void pass(const Visit& visit) {
    const Access* target = target_of(visit.statement);
    const auto cell = target && is_private(target->array) ? cell_of(*target) : std::nullopt;
    const Expr value = cell ? assigned(visit.statement) : nullptr;
    if (value) {
      remember(*target, *cell, value, false);
      add_piece(result_.inlined, *visit.origin);
    }
    for (const Access& write : visit.statement.accesses)
      if (write.writes)
        forget(
            write,
            [&](const Access& other, const Cell* place) {
              return may_meet(write, cell ? &*cell : nullptr, other, place);
            },
            value != nullptr);
  }

  /// The same for one that cannot be followed: it may store anywhere in its arrays.
  void pass_over(const Statement& statement) {
    for (const Access& write : statement.accesses)
      if (write.writes)
        forget(write, [&](const Access& other, const Cell*) {
          return conflicts(kernel_, write, other).has_value();
        });
  }

  /// Takes over an assignment, whose store is put off to the end.
  void absorb(const Visit& visit, const Cell& cell) {
    const Expr value = assigned(visit.statement);
    is_lost_ = is_lost_ || !value;
    if (value) remember(*target_of(visit.statement), cell, value, true);
    add_piece(result_.replaced, *visit.origin);
  }

  /// The statement that makes the store which was put off, unless its value has been lost on the way.
  std::optional<Gathered> finish() {
    const auto last = std::ranges::find(known_, true, &Known::is_put_off);
    if (is_lost_ || last == known_.end()) return std::nullopt;
    const Expr target = read(last->target, last->cell);
    const auto is_target = [&](const Expr& part) { return equal(part, target); };
    std::vector<Access> accesses;
    for (const Read& one : reads_) accesses.push_back(one.access);
    Access& store = accesses[target->value];
    store.reads = contains(last->value, is_target) || std::ranges::any_of(accesses, [&](const Access& other) {
                    return contains(other.lvalue, is_target);
                  });
    store.writes = store.surely_writes = true;
    store.fold = last->target.fold;
    result_.statement =
        assembled(model_, evaluate(assign("=", target, convert(target->type, last->value))), accesses);
    return result_;
  }

 private:
  struct Read {
    Access access;
    std::optional<Cell> cell;  ///< Only where the loop stores to the array, or the lvalue has no subscripts.
  };

  struct Known {
    Access target;
    Cell cell;
    Expr value;  ///< Not yet rounded to the target's type.
    bool is_put_off;
  };

  using Overlap = std::function<bool(const Access&, const Cell*)>;

  /// Whether it is a temporary of which each iteration has cells of its own.
  bool is_private(const Array& array) {
    const auto [entry, is_new] = is_private_.try_emplace(array, false);
    if (is_new && array->kind == ArrayKind::Temporary)
      entry->second = footprint(loop_.body, static_cast<int>(model_.transform.size()), array).is_injective();
    return entry->second;
  }

  [[nodiscard]] bool may_meet(const Access& a, const Cell* a_cell, const Access& b,
                              const Cell* b_cell) const {
    if (a.array == b.array && a_cell && b_cell && a_cell->pattern_text == b_cell->pattern_text)
      return a_cell->offsets == b_cell->offsets;
    const auto pairs = conflicts(kernel_, a, b);
    return pairs && !pairs->is_disjoint(model_.domain.identity());
  }

  /// Of a scalar, only the newest copy can still be read.
  void remember(const Access& target, const Cell& cell, const Expr& value, bool is_put_off) {
    std::erase_if(known_, [&](const Known& old) {
      return old.target.array == target.array &&
             (old.cell.is_same(cell) || (target.lvalue->variable && !old.is_put_off));
    });
    known_.push_back({target, cell, value, is_put_off});
    known_.back().target.lvalue = followed_lvalue_;
  }

  /// Forgets what a store makes untrue. The newest value may be that of the store itself.
  void forget(const Access& write, const Overlap& is_overwritten, bool spares_newest = false) {
    std::set<std::int64_t> stale;
    const auto is_stale = [&](const Expr& part) {
      return part->kind == ExprKind::Access && stale.contains(part->value);
    };
    const bool may_be_read = read_arrays_.contains(write.array) || !kernel_.aliases.empty();
    for (std::int64_t k = 0; may_be_read && k < std::ssize(reads_); ++k) {
      const auto& [access, cell] = reads_[k];
      if ((!stale.empty() && contains(access.lvalue, is_stale)) ||
          is_overwritten(access, cell ? &*cell : nullptr))
        stale.insert(k);
    }
    const Known* spared = spares_newest ? &known_.back() : nullptr;
    known_.remove_if([&](const Known& known) {
      const bool is_untrue =
          (!stale.empty() && (contains(known.value, is_stale) ||
                              (known.is_put_off && contains(known.target.lvalue, is_stale)))) ||
          (&known != spared && is_overwritten(known.target, &known.cell));
      is_lost_ = is_lost_ || (is_untrue && known.is_put_off);
      return is_untrue;
    });
  }

  /// The value that the statement stores; null if it is too large.
  Expr assigned(const Statement& statement) {
    counters_.clear();
    for (std::size_t k = 0; k < statement.counters.size(); ++k)
      counters_[statement.counters[k]] = reference(model_.counters[k]);
    const Expr& store = statement.body->value;
    followed_lvalue_ = value(statement, target_of(statement)->lvalue);
    Expr result = value(statement, store->operands[1]);
    if (store->text != "=") {
      const Type& computed = store->operands[1]->type;
      const Expr old = cell_value(statement, store->operands[0], computed);
      result = binary(store->text.substr(0, 1), cast_to(computed, old), cast_to(computed, result));
    }
    return size_of(result) <= kMostNodes ? result : nullptr;
  }

  Expr value(const Statement& statement, const Expr& expr) {
    if (expr->kind == ExprKind::Access) return cell_value(statement, expr, expr->type);
    if (expr->variable) return substitute(expr, counters_);
    if (expr->kind == ExprKind::Conditional)
      if (const auto holds = literal_value(value(statement, expr->operands[0])))
        return cast_to(expr->type, value(statement, expr->operands[*holds != 0 ? 1 : 2]));
    if (const Expr body = expr->kind == ExprKind::Call && is_integer(expr->type) ? inlined(expr) : nullptr)
      if (const Expr number = value(statement, body); literal_value(number)) return number;
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands) operand = value(statement, operand);
    return operands.empty() ? expr : with_literals_folded(with_operands(expr, std::move(operands)));
  }

  /// A floating-point accumulator that is `wanted` in a wider type is not rounded between its updates.
  Expr cell_value(const Statement& statement, const Expr& node, const Type& wanted) {
    Access access = statement.accesses[node->value];
    const auto is_of_array = [&](const Known& known) { return known.target.array == access.array; };
    const bool needs_cell = access.array->kind == ArrayKind::Temporary || access.writes ||
                            std::ranges::any_of(known_, is_of_array);
    const auto cell = needs_cell ? cell_of(access) : std::nullopt;
    for (const Known& known : known_) {
      if (cell && is_of_array(known) && known.cell.is_same(*cell)) {
        const bool stays_wide = node->type->kind == TypeKind::Floating && wanted->bytes > node->type->bytes &&
                                same_type(wanted, known.value->type);
        result_.is_exact = result_.is_exact && !stays_wide;
        return stays_wide ? known.value : cast_to(node->type, known.value);
      }
      is_lost_ = is_lost_ ||
                 (known.is_put_off && may_meet(known.target, &known.cell, access, cell ? &*cell : nullptr));
    }
    access.lvalue = value(statement, access.lvalue);
    const Expr entry = table_entry(access.lvalue);
    return entry ? entry : read(access, cell);
  }

  Expr read(Access access, const std::optional<Cell>& cell) {
    const auto found = std::ranges::find_if(reads_, [&](const Read& old) {
      if (old.access.array != access.array || !equal(old.access.lvalue, access.lvalue)) return false;
      if (cell && old.cell && !cell->is_same(*old.cell)) return false;
      return old.access.is_certain == access.is_certain &&
             old.access.cells.intersect_domain(model_.domain)
                 .is_equal(access.cells.intersect_domain(model_.domain));
    });
    const auto number = static_cast<std::size_t>(found - reads_.begin());
    if (found == reads_.end()) {
      access.reads = true;
      access.writes = access.surely_writes = false;
      access.fold.reset();
      reads_.push_back({access, cell});
      read_arrays_.insert(access.array);
    }
    return access_node(access.lvalue->type, number);
  }

  const Kernel& kernel_;
  const Loop& loop_;
  const Statement& model_;  ///< It has the result's space, transform and counters.
  Gathered result_{model_};
  std::vector<Read> reads_;
  std::set<Array> read_arrays_;
  std::list<Known> known_;
  std::map<Array, bool> is_private_;
  Substitution counters_;  ///< From those of the statement being followed.
  Expr followed_lvalue_;   ///< What that statement assigns to.
  bool is_lost_ = false;
};

class Gatherer {
 public:
  Gatherer(const Kernel& kernel, const Placement& place)
      : kernel_(kernel),
        depth_(grid_depth(place)),
        loop_(*place.loops[depth_ - 1]),
        nodes_(loop_.body.size()) {
    const auto holds_it = [&](const Node& node) {
      return depth_ < std::ssize(place.loops) ? node.loop() == place.loops[depth_]
                                              : node.statement() == place.statement;
    };
    own_ = static_cast<int>(std::ranges::find_if(loop_.body, holds_it) - loop_.body.begin());
    if (const auto visits = unrolled(kernel, loop_.body[own_], depth_))
      choose_target(*visits, place.statement);
  }

  std::optional<Gathered> gather() {
    if (!model_ || !is_closed(own_)) return std::nullopt;
    int first = own_;
    int last = own_;
    while (first > 0 && is_closed(first - 1)) --first;
    while (last + 1 < std::ssize(loop_.body) && is_closed(last + 1)) ++last;
    while (std::ranges::none_of(*visits(last), [&](const Visit& visit) { return sets_target(visit); }))
      --last;
    auto result = gather(first, last);
    return result || first == last ? result : gather(own_, own_);
  }

  /// What stands for a statement directly inside the loop that needs no gathering, or allows none.
  [[nodiscard]] std::optional<Gathered> as_it_is() const {
    const Statement* statement = loop_.body[own_].statement();
    if (!statement) return std::nullopt;
    return Gathered{*statement, loop_.id, own_, {*statement}};
  }

 private:
  /// A temporary that each trip of the small loops has for itself leads on to the statement that reads it.
  void choose_target(const Visits& all, const Statement* named) {
    const auto first = std::ranges::find(all, named, &Visit::origin);
    const Access* target = first == all.end() ? nullptr : target_of(first->statement);
    const auto cell = target ? cell_of(*target) : std::nullopt;
    if (!cell) return;
    const bool moves = std::any_of(first, all.end(), [&](const Visit& visit) {
      const auto other = visit.origin == named ? cell_of(*target_of(visit.statement)) : cell;
      return !other || !other->is_same(*cell);
    });
    if (!moves) {
      model_ = first->statement;
      cell_ = cell;
      return;
    }
    const auto reader = std::find_if(first, all.end(), [&](const Visit& visit) {
      return !touches(visit.statement, target->array, &Access::writes) &&
             touches(visit.statement, target->array, &Access::reads);
    });
    if (reader != all.end()) choose_target({reader, all.end()}, reader->origin);
  }

  /// Null unless all of the node runs at the same points as the target's statement.
  const Visits* visits(int node) {
    auto& [is_known, all] = nodes_[node];
    if (!std::exchange(is_known, true)) {
      all = unrolled(kernel_, loop_.body[node], depth_);
      std::set<const Statement*> seen;
      const auto differs = [&](const Visit& visit) {
        const Statement& other = visit.statement;
        return seen.insert(visit.origin).second &&
               (other.counters.size() != model_->counters.size() || other.guards != model_->guards ||
                !loop_values(other, depth_).is_equal(loop_values(*model_, depth_)));
      };
      if (all && std::ranges::any_of(*all, differs)) all.reset();
    }
    return all ? &*all : nullptr;
  }

  [[nodiscard]] bool sets_target(const Visit& visit) const {
    const Access* target = target_of(visit.statement);
    const auto cell = target && target->array == target_of(*model_)->array ? cell_of(*target) : std::nullopt;
    return cell && cell->is_same(*cell_);
  }

  /// Whether nothing in the node sees the target but the assignments to it.
  bool is_closed(int node) {
    const auto is_apart = [&](const Access& access) {
      return !conflicts(kernel_, *target_of(*model_), access);
    };
    return visits(node) && std::ranges::all_of(*visits(node), [&](const Visit& visit) {
             return std::ranges::all_of(visit.statement.accesses, is_apart) || sets_target(visit);
           });
  }

  std::optional<Gathered> gather(int first, int last) {
    const bool has_temporaries = std::ranges::any_of(model_->accesses, [](const Access& access) {
      return access.reads && access.array->kind == ArrayKind::Temporary;
    });
    const auto is_entry = [](const Access& access) { return table_entry(access.lvalue) != nullptr; };
    if (auto alone = as_it_is(); alone && last == own_ && std::ranges::none_of(model_->accesses, is_entry) &&
                                 (last == 0 || (first == last && !has_temporaries)))
      return alone;
    Evaluator evaluator(kernel_, loop_, *model_);
    for (int node = 0; node <= last; ++node) {
      if (!visits(node)) {
        for_each_statement(Nodes{loop_.body[node]},
                           [&](const Statement& statement) { evaluator.pass_over(statement); });
        continue;
      }
      for (const Visit& visit : *visits(node))
        node >= first&& sets_target(visit) ? evaluator.absorb(visit, *cell_) : evaluator.pass(visit);
    }
    auto result = evaluator.finish();
    if (!result) return std::nullopt;
    result->loop = loop_.id;
    result->last = last;
    return result;
  }

  const Kernel& kernel_;
  int depth_;
  const Loop& loop_;
  int own_ = 0;                     ///< The node of the loop's body that holds the named statement.
  std::optional<Statement> model_;  ///< An assignment to the target, in one trip of the small loops.
  std::optional<Cell> cell_;        ///< The target.
  std::vector<std::pair<bool, std::optional<Visits>>> nodes_;
};

/// Those of the statements whose values nothing else reads.
std::vector<Statement> unread(const Kernel& kernel, std::vector<Statement> statements) {
  const auto is_read = [&](const Statement& setter) {
    const Access& target = *target_of(setter);
    const isl::set cells = setter.domain.apply(target.cells);
    bool found = false;
    for_each_statement(kernel.body, [&](const Statement& reader) {
      for (const Access& access : reader.accesses)
        found = found ||
                (access.array == target.array && (access.reads || !access.writes) &&
                 !has_piece(statements, reader) && !reader.domain.apply(access.cells).is_disjoint(cells));
    });
    return found;
  };
  for (auto needed = statements.begin();
       (needed = std::ranges::find_if(statements, is_read)) != statements.end();)
    statements.erase(needed);
  return statements;
}

}  // namespace

std::optional<Placement> find_piece(const Kernel& kernel, const Statement& piece) {
  for (const Placement& place : placements(kernel.body))
    if (is_same_piece(*place.statement, piece)) return place;
  return std::nullopt;
}

Gathered gather(const Kernel& kernel, const Placement& place) {
  if (place.loops.empty())
    throw Refusal(label_of(*place.statement) + " is not inside a loop", place.statement->location);
  Gatherer gatherer(kernel, place);
  if (auto gathered = gatherer.gather()) return *gathered;
  if (auto itself = gatherer.as_it_is()) return *itself;
  Refusal refusal("the loops that add up " + label_of(*place.statement) +
                  " cannot be written out as one sum");
  refusal.notes.push_back(
      {place.statement->location,
       fmt::format(
           "they must visit the same offsets at every point, {} at most, and hold only assignments of "
           "integers, floats or doubles that leave each other's operands alone",
           kMostVisits)});
  refusal.help = "if they are cut short at the border, call split_boundary() first";
  throw Refusal(refusal);
}

std::optional<Gathered> try_to_gather(const Kernel& kernel, const Placement& place) {
  try {
    return place.statement->is_header || place.statement->body->kind == StmtKind::Block
               ? std::nullopt
               : std::optional(gather(kernel, place));
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

Statement install(Kernel& kernel, const Gathered& gathered) {
  Nodes& body = find_loop(kernel, gathered.loop).body;
  Statement statement = gathered.statement;
  statement.id = 0;
  body.insert(body.begin() + gathered.last + 1, statement);
  remove_statements(body, [&](const Statement& other) { return has_piece(gathered.replaced, other); });
  std::vector<Statement> gone = unread(kernel, gathered.inlined);
  remove_statements(body, [&](const Statement& other) { return has_piece(gone, other); });
  gone.insert(gone.begin(), gathered.replaced.begin(), gathered.replaced.end());
  // Pieces of one statement share its space.
  bool keeps_id = true;
  for_each_statement(std::as_const(kernel.body), [&](const Statement& other) {
    keeps_id = keeps_id && (other.id != gathered.statement.id ||
                            other.counters.size() == gathered.statement.counters.size());
  });
  for_each_statement(body, [&](Statement& other) {
    if (other.id != 0) return;
    other.id = keeps_id ? gathered.statement.id : kernel.new_id();
    for (const Statement& old : gone)
      for (const std::string& name : old.names)
        if (!std::ranges::contains(other.names, name)) other.names.push_back(name);
    statement = other;
  });
  return statement;
}

}  // namespace floe
