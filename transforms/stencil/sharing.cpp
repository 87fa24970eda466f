#include "transforms/stencil/sharing.h"

#include <algorithm>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "polyhedral/dependences.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"
#include "transforms/stencil/assembly.h"
#include "transforms/stencil/cells.h"
#include "transforms/stencil/producers.h"

namespace floe {
namespace {

/// Reads that move along the same cells, by how many iterations each is ahead of a common start.
using Line = std::map<std::int64_t, Term>;
using Positions = std::vector<std::int64_t>;

Positions positions_of(const Line& line) {
  Positions positions;
  for (const auto& entry : line) positions.push_back(entry.first);
  return positions;
}

/// Whether each evaluation of the node evaluates all its operands, and in no set order.
bool has_plain_operands(const Expr& expr) {
  return !may_skip_operands(expr) && !(expr->kind == ExprKind::Binary && expr->text == ",");
}

class Sharer {
 public:
  Sharer(Kernel& kernel, const Statement& statement, const Loop& loop, const std::optional<Row>& row,
         int vector_bytes)
      : kernel_(kernel),
        statement_(statement),
        loop_(loop),
        row_(row),
        vector_bytes_(vector_bytes),
        cells_(interior_cells(statement)),
        accesses_(statement.accesses),
        is_steady_(accesses_.size()) {}

  std::optional<SharedSums> share() {
    const Expr& value = statement_.body->value;
    const bool is_plain = statement_.body->kind == StmtKind::Expression && value->kind == ExprKind::Assign &&
                          std::ranges::none_of(value->operands, has_side_effects) &&
                          !std::ranges::contains(accesses_, nullptr, &Access::lvalue);
    const Stmt body =
        map_exprs(statement_.body, [&](const Expr& expr) { return rewritten(expr, is_plain && row_); });
    if (!has_sums_) return std::nullopt;
    result_.statement = assembled(statement_, body, accesses_);
    return result_;
  }

 private:
  /// `may_share` says that each instance evaluates the expression, so that parts of it may be evaluated
  /// earlier. `kept` is the type that it is converted to, if any.
  Expr rewritten(const Expr& expr, bool may_share, const Type& kept = {}) {
    if (is_sum(expr) && !has_side_effects(expr) && !is_weight(expr) && !is_offset_quotient(expr))
      if (const Expr sum = rewritten_sum(expr, may_share, kept)) return sum;
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands)
      operand = rewritten(operand, may_share && has_plain_operands(expr),
                          is_conversion(expr) ? expr->type : Type());
    return with_operands(expr, std::move(operands));
  }

  /// As in `sum / count + 0.5`, where multiplying out would share nothing and only round worse.
  bool is_offset_quotient(const Expr& sum) {
    const auto is_quotient = [](const Expr& part) {
      return unconverted(part)->kind == ExprKind::Binary && unconverted(part)->text == "/";
    };
    const std::vector<Expr>& sides = sum->operands;
    return (is_quotient(sides[0]) && is_weight(sides[1])) || (is_quotient(sides[1]) && is_weight(sides[0]));
  }

  /// Null where there is nothing to reorder.
  Expr rewritten_sum(const Expr& expr, bool may_share, const Type& kept) {
    Sums sums(expr->type, kept);
    auto [terms, others] = sums.linear_form(
        expr, [&](const Expr& part) { return is_weight(part); },
        [&](const Expr& read) { return !accesses_[read->value].writes && !is_weight(read); });
    if (terms.size() + (is_integer(expr->type) ? 0 : others.size()) < 3) return nullptr;
    has_sums_ = true;
    result_.is_inexact = result_.is_inexact || !is_integer(expr->type);
    if (may_share) terms = with_boxes_shared(sums, terms);
    // An update stays one.
    Expr target;
    for (const auto& [weight, value] : others) {
      if (!target && value->kind == ExprKind::Access && accesses_[value->value].writes && weight == Weight{})
        target = cast_to(sums.type(), value);
      else
        terms.push_back({weight, rewritten(value, may_share)});
    }
    return cast(expr->type, target ? binary("+", target, sums.sum(terms)) : sums.sum(terms));
  }

  /// Whether the expression has one value all along the row.
  bool is_weight(const Expr& expr) {
    return !contains(expr, [&](const Expr& part) {
      if (part->kind == ExprKind::Access) return !is_steady(part->value);
      if (part->callee) return part->callee->effects != Effects::None;
      return row_ ? part->variable == statement_.counters[row_->counter()]
                  : std::ranges::contains(statement_.counters, part->variable);
    });
  }

  bool is_steady(std::int64_t number) {
    if (is_steady_[number]) return *is_steady_[number];
    const Access& access = statement_.accesses[number];
    bool holds = is_weight(access.lvalue);
    // A temporary's first subscripts are not in its lvalue.
    if (holds && access.array->expanded_rank > 0) {
      const auto cell = cell_of(access);
      holds = row_ && cell && !cell->moves_with(row_->counter());
    }
    for_each_statement(loop_.body, [&](const Statement& other) {
      for (const Access& write : other.accesses)
        holds = holds && !(write.writes && conflicts(kernel_, write, access));
    });
    return *(is_steady_[number] = holds && is_always_read(statement_, access));
  }

  /// Lines that are read at the same positions form a box. Its sums then read just what the source reads.
  std::vector<Term> with_boxes_shared(const Sums& sums, const std::vector<Term>& reads) {
    std::vector<Term> terms;
    std::map<Positions, std::vector<Line>> boxes;
    for (const Line& line : lines_of(reads, terms)) boxes[positions_of(line)].push_back(line);
    for (const auto& [positions, lines] : boxes) {
      if (positions.size() > 1 && lines.size() > 1 && share_box(sums, positions, lines, terms)) continue;
      for (const Line& line : lines)
        for (const auto& entry : line) terms.push_back(entry.second);
    }
    return terms;
  }

  /// In the order of their cells. The reads that are on no line go to `rest`.
  std::vector<Line> lines_of(const std::vector<Term>& reads, std::vector<Term>& rest) const {
    std::map<std::tuple<int, std::string, Positions>, Line> lines;
    for (const Term& read : reads) {
      const Access& access = statement_.accesses[read.value->value];
      const std::optional<Cell>& cell = cells_[read.value->value];
      Positions start = cell ? cell->offsets : Positions{};
      const auto position =
          cell && is_always_read(statement_, access) ? move_to_start(*cell, start) : std::nullopt;
      if (!position || !lines[{access.array->id, cell->pattern_text, start}].emplace(*position, read).second)
        rest.push_back(read);
    }
    std::vector<Line> all;
    all.reserve(lines.size());
    for (const auto& entry : lines) all.push_back(entry.second);
    return all;
  }

  /// Takes whole iterations off the offsets until they are those of the line's start, and says how many.
  std::optional<std::int64_t> move_to_start(const Cell& cell, Positions& offsets) const {
    std::optional<std::int64_t> position;
    for (int k = 0; k < std::ssize(offsets); ++k) {
      const auto slope = cell.slope(k, row_->counter());
      if (!slope) return std::nullopt;
      const std::int64_t move = *slope * row_->step();
      if (move == 0) continue;
      if (!position) position = (offsets[k] - (offsets[k] % move + move) % move) / move;
      offsets[k] -= *position * move;
    }
    return position;
  }

  bool share_box(const Sums& sums, const Positions& positions, const std::vector<Line>& lines,
                 std::vector<Term>& terms) {
    Box box;
    std::vector<Access> leading;
    for (const Line& line : lines) {
      const auto read = leading_read(line);
      if (!read) return false;
      leading.push_back(*read);
      box.emplace_back();
      for (const auto& entry : line) box.back().push_back(entry.second.weight);
    }
    Positions ages = positions;
    for (std::int64_t& age : ages) age = positions.back() - age;
    for (const Line& line : lines)
      for (const auto& [position, read] : line)
        result_.ages[read.value->value] =
            std::max(result_.ages[read.value->value], positions.back() - position);
    const ColumnSums plan =
        column_sums(sums, box, ages, vector_bytes_ / static_cast<int>(sums.type()->bytes));
    const SumProducers producers =
        make_producers(kernel_, statement_, *row_, sums, plan, leading, vector_bytes_ > 0);
    std::ranges::copy(producers.statements, std::back_inserter(result_.producers));
    for (const SumPart& part : plan.result)
      terms.push_back({part.weight, read_sum(accesses_, producers.storage[part.number], part.age, *row_,
                                             row_->to_work(part.age).intersect_domain(statement_.domain))});
    return true;
  }

  /// The read at the line's leading position, continued backwards so that it touches each other read's cell
  /// the right number of iterations before that one does. None if they disagree, as odd borders may.
  [[nodiscard]] std::optional<Access> leading_read(const Line& line) const {
    const auto& [lead, first] = *line.rbegin();
    Access read = statement_.accesses[first.value->value];
    const bool is_affine = std::ranges::all_of(line, [&](const auto& entry) {
      const isl::map& cells = statement_.accesses[entry.second.value->value].cells;
      return cells.n_basic_map() == 1 ||
             cells.intersect_domain(statement_.domain)
                 .is_subset(cells_[entry.second.value->value]->function().as_map());
    });
    read.cells =
        is_affine ? cells_[first.value->value]->function().as_map() : isl::map::empty(read.cells.space());
    for (auto entry = line.begin(); !is_affine && entry != line.end(); ++entry) {
      const isl::map own =
          statement_.accesses[entry->second.value->value].cells.intersect_domain(statement_.domain);
      read.cells = read.cells.unite(own.apply_domain(row_->earlier(lead - entry->first))).coalesce();
    }
    if (!is_affine && !read.cells.is_single_valued()) return std::nullopt;
    const isl::pw_multi_aff cell = read.cells.as_pw_multi_aff();
    read.lvalue = read.array->element;
    for (int k = read.array->expanded_rank; k < read.array->rank(); ++k)
      read.lvalue = substitute_index(read.lvalue, read.array->subscripts[k],
                                     value_expr(is_affine ? with_known_signs(cell.at(k)) : cell.at(k),
                                                names_of(kernel_.parameters), statement_.counters));
    return read;
  }

  /// So that `t % 2` is printed as that. No counter under a division moves along the row.
  [[nodiscard]] isl::pw_aff with_known_signs(isl::pw_aff subscript) const {
    const int rank = rank_of(statement_.domain);
    for (const isl::pw_aff& counter :
         coordinates(rank, 0, subscript.as_map().wrap().involves_locals() ? rank : 0)) {
      const isl::set natural = counter.ge_set(constant_function(rank, 0));
      if (statement_.domain.is_subset(natural)) subscript = subscript.intersect_domain(natural);
    }
    return subscript;
  }

  Kernel& kernel_;
  const Statement& statement_;
  const Loop& loop_;
  const std::optional<Row>& row_;
  int vector_bytes_;
  std::vector<std::optional<Cell>> cells_;
  std::vector<Access> accesses_;  ///< The statement's, then its reads of the sums.
  std::vector<std::optional<bool>> is_steady_;
  SharedSums result_{statement_};
  bool has_sums_ = false;
};

}  // namespace

std::optional<SharedSums> share_sums(Kernel& kernel, const Statement& statement, const Loop& loop,
                                     const std::optional<Row>& row, int vector_bytes) {
  return Sharer(kernel, statement, loop, row, vector_bytes).share();
}

}  // namespace floe
