#include "polyhedral/extract/flat_loops.h"

#include <algorithm>

#include "ast/build.h"
#include "polyhedral/extract/counted_loop.h"
#include "polyhedral/extract/digits.h"
#include "polyhedral/extract/exact_index.h"

namespace floe {
namespace {

/// A smaller constant divisor picks a colour or a channel, not a row.
constexpr std::int64_t kShortestRow = 5;

/// `for (counter = first; counter < limit; counter++)`.
struct Header {
  Variable counter;
  Expr first;
  Expr limit;
};

std::optional<Header> header_of(const Stmt& loop, const Region& region) {
  const auto increment = loop->kind == StmtKind::For && loop->init ? counter_of(loop) : std::nullopt;
  if (!increment || increment->step != 1 || comma_parts(loop->value).size() != 1) return std::nullopt;
  const Variable& counter = increment->variable;
  const std::vector<Stmt> inits = block({loop->init})->children;
  const Assignment start = inits.size() == 1 ? assignment_in(inits[0]) : Assignment{};
  const Expr& test = loop->condition;
  const Stmt& body = loop->children[0];
  if (start.target != counter || !start.value || counter->type->bytes < int_type()->bytes ||
      test->kind != ExprKind::Binary || test->text != "<" ||
      unconverted(test->operands[0])->variable != counter || !is_integer(test->operands[1]->type) ||
      jumps_out(body, StmtKind::Break) || variables_set_in(body).contains(counter) ||
      Path{counter}.is_in_memory())
    return std::nullopt;
  const bool is_read_later =
      inits[0]->kind != StmtKind::Declare &&
      (region.live_after.contains(counter) || is_used_outside_its_loops(region.body, counter));
  if (is_read_later || has_side_effects(start.value) || has_side_effects(test)) return std::nullopt;
  return Header{counter, spelt_as(counter->type, start.value), test->operands[1]};
}

using DigitRewriter = std::function<Expr(const Expr&, const Digits&)>;

/// Passes each largest expression of the body that holds digits of the counter through `rewriter`, and
/// notes the variables that are set to some.
class DigitWalk {
 public:
  DigitWalk(const Variable& counter, DigitRewriter rewriter) : rewriter_(std::move(rewriter)) {
    known_[counter] = {};
  }

  Stmt run(const Stmt& body) {
    changed_ = variables_set_in(body);
    std::vector<Stmt> statements;
    for (const Stmt& stmt : body->children) statements.push_back(statement(stmt));
    return block(statements);
  }

  [[nodiscard]] const std::vector<std::pair<Variable, Digits>>& named() const { return named_; }

 private:
  Stmt statement(const Stmt& stmt) {
    const bool is_simple = stmt->kind == StmtKind::Expression || stmt->kind == StmtKind::Declare;
    const auto [target, value] = is_simple ? assignment_in(stmt) : Assignment{};
    forget(target && value ? evaluate(value) : stmt);
    const bool is_plain = target && value && is_integer(target->type) && !target->type->is_volatile &&
                          !Path{target}.is_in_memory() && !has_side_effects(value);
    const auto digits = is_plain ? find(spelt_as(target->type, value)) : std::nullopt;
    const Expr invariant = is_plain ? spelt_as(target->type, substitute(value, invariants_)) : nullptr;
    Stmt result = map_exprs(stmt, [&](const Expr& expr) { return expression(expr); });
    if (digits) rewriter_(value, *digits);
    forget(stmt);
    if (digits)
      named_.emplace_back(target, known_[target] = *digits);
    else if (invariant && !varies(invariant))
      invariants_[target] = invariant;
    return result;
  }

  void forget(const Stmt& stmt) {
    for (const Variable& variable : variables_set_in(stmt)) {
      known_.erase(variable);
      invariants_.erase(variable);
    }
  }

  [[nodiscard]] bool varies(const Expr& expr) const {
    return contains(expr, [&](const Expr& part) {
      return changed_.contains(part->variable) || known_.contains(part->variable);
    });
  }

  [[nodiscard]] std::optional<Digits> find(const Expr& expr) const {
    const auto digits = digits_of(expr, known_, invariants_);
    const auto is_fixed = [&](const Product& product) {
      return std::ranges::none_of(product.factors, [&](const Expr& factor) { return varies(factor); });
    };
    return digits && is_fixed(digits->low) && is_fixed(digits->high.value_or(Product{})) ? digits
                                                                                         : std::nullopt;
  }

  Expr expression(const Expr& expr) {
    if (const auto digits = find(expr); digits && digits->scale == Product{}) return rewriter_(expr, *digits);
    std::vector<Expr> operands = expr->operands;
    const bool keeps_target = is_store(expr) && operands[0]->variable;
    for (std::size_t k = keeps_target ? 1 : 0; k < operands.size(); ++k)
      operands[k] = expression(operands[k]);
    return with_operands(expr, std::move(operands));
  }

  DigitRewriter rewriter_;
  std::set<Variable> changed_;
  std::map<Variable, Digits> known_;
  Substitution invariants_;
  std::vector<std::pair<Variable, Digits>> named_;
};

/// The strides of the digits, from 1 up, if they lie in one chain in which each is to divide the next.
std::vector<Product> chain_of_strides(const std::vector<Digits>& uses) {
  std::vector<Product> rest{Product{}};
  for (const Digits& use : uses)
    for (const Product& stride : {use.low, use.high.value_or(Product{})})
      if (!std::ranges::contains(rest, stride)) rest.push_back(stride);
  const auto divides = [&](const Product& a, const Product& b) {
    return a != b && (b.over(a) || std::ranges::any_of(uses, [&](const Digits& use) {
                        return use.low == a && use.high == b;
                      }));
  };
  std::vector<Product> chain;
  while (!rest.empty()) {
    const auto least = std::ranges::find_if(rest, [&](const Product& stride) {
      return std::ranges::none_of(rest, [&](const Product& other) { return divides(other, stride); });
    });
    if (least == rest.end() || (!chain.empty() && !divides(chain.back(), *least))) return {};
    chain.push_back(*least);
    rest.erase(least);
  }
  return chain;
}

bool is_zero_of_any_type(const Expr& expr) {
  return is_conversion(expr) ? is_zero_of_any_type(expr->operands[0])
                             : expr->kind == ExprKind::Integer && expr->value == 0;
}

bool has_narrowing(const Stmt& code) {
  bool found = false;
  visit_exprs(code, [&](const Expr& expr) {
    found = found || (is_conversion(expr) && is_integer(expr->type) && is_integer(expr->operands[0]->type) &&
                      expr->operands[0]->type->bytes >= expr->type->bytes &&
                      expr->operands[0]->kind != ExprKind::Integer);
  });
  return found;
}

class FlatLoop {
 public:
  FlatLoop(Stmt loop, Header header)
      : loop_(std::move(loop)),
        header_(std::move(header)),
        narrows_(!holds_all_of(int_type(), type()) && has_narrowing(loop_)) {
    DigitWalk walk(header_.counter, [&](const Expr& expr, const Digits& digits) {
      uses_.push_back(digits);
      return expr;
    });
    walk.run(loop_->children[0]);
    strides_ = chain_of_strides(uses_);
    for (std::size_t k = 0; k < strides_.size(); ++k)
      digits_.push_back(make_variable(name_of_digit(k, walk.named()), with_const(type(), false)));
  }

  /// If the limit does not show that the rows are whole, the loop must look like a grid's in using both a
  /// quotient and a remainder.
  [[nodiscard]] bool is_grid() const {
    if (strides_.size() < 2 || (strides_[1].factors.empty() && strides_[1].constant < kShortestRow))
      return false;
    const auto rows = product_of(header_.limit).over(strides_.back());
    if (rows) return *rows != Product{} || strides_.size() > 2;
    return std::ranges::any_of(uses_, [](const Digits& use) { return use.high.has_value(); }) &&
           std::ranges::any_of(uses_, [](const Digits& use) { return use.low != Product{}; });
  }

  Stmt nest(std::map<Variable, Premise>& premises) {
    Stmt code = DigitWalk(header_.counter, [&](const Expr& expr, const Digits& digits) {
                  return cast(expr->type, value_of(digits));
                }).run(loop_->children[0]);
    for (std::size_t k = 0; k + 1 < strides_.size(); ++k)
      code = loop_over(k, number(0), quotient(strides_[k + 1].as(type()), k), code);
    const std::size_t top = strides_.size() - 1;
    const Expr first = quotient(header_.first, top);
    code = loop_over(top, first, quotient(header_.limit, top), code);
    premises[digits_.back()] = {conditions_,
                                "loop " + header_.counter->name + " does not run over whole rows"};
    return code;
  }

 private:
  [[nodiscard]] const Type& type() const { return header_.counter->type; }
  [[nodiscard]] Expr number(std::int64_t value) const { return convert(type(), integer(value)); }

  [[nodiscard]] std::string name_of_digit(std::size_t k,
                                          const std::vector<std::pair<Variable, Digits>>& named) const {
    const auto high = k + 1 < strides_.size() ? std::optional(strides_[k + 1]) : std::nullopt;
    for (const auto& [variable, digits] : named)
      if (digits.low == strides_[k] && digits.high == high) return variable->name;
    return header_.counter->name + "_" + std::to_string(strides_.size() - k);
  }

  /// The sum of each digit times its stride over the lowest one's.
  [[nodiscard]] Expr value_of(const Digits& digits) {
    const auto position = [&](const Product& stride) {
      return static_cast<std::size_t>(std::ranges::find(strides_, stride) - strides_.begin());
    };
    const std::size_t low = position(digits.low);
    Expr value;
    for (std::size_t k = digits.high ? position(*digits.high) : strides_.size(); k-- > low;) {
      const Expr digit = reference(digits_[k]);
      const Expr term = k == low ? digit : binary("*", digit, quotient(strides_[k].as(type()), low));
      value = value ? binary("+", value, term) : term;
    }
    return value ? value : number(0);
  }

  void require(const Expr& holds) {
    if (std::ranges::none_of(conditions_, [&](const Expr& known) { return equal(known, holds); }))
      conditions_.push_back(holds);
  }

  /// How many steps of digit k make `amount`, which must be a whole number of them.
  Expr quotient(const Expr& amount, std::size_t k) {
    if (is_zero_of_any_type(amount)) return number(0);
    const Type& own = amount->type;
    const auto literal = [&](std::int64_t value) { return convert(own, integer(value)); };
    const auto factors = product_of(amount).over(strides_[k]);
    const Expr stride = strides_[k].as(own);
    const Expr has_steps = binary(">", stride, literal(0));
    const Expr divisor = strides_[k].factors.empty() ? stride : conditional(has_steps, stride, literal(1));
    const Expr steps = factors ? factors->as(own) : binary("/", amount, divisor);
    if (!factors) {
      require(binary("||", has_steps, binary("==", amount, literal(0))));
      require(binary("==", binary("%", amount, divisor), literal(0)));
    } else if (!own->is_signed && own->bytes < index_type()->bytes && k > 0) {
      const Type wide = integer_type(8, false);
      require(binary("<=", product_of(amount).as(wide), cast(wide, integer(UINT32_MAX))));
    }
    if (own->is_signed) require(binary(">=", steps, literal(0)));
    if (narrows_) require(binary("<=", steps, literal(INT32_MAX)));
    return cast(type(), steps);
  }

  [[nodiscard]] Stmt loop_over(std::size_t k, const Expr& first, const Expr& limit, const Stmt& body) const {
    const Expr digit = reference(digits_[k]);
    StmtNode node = *loop_;
    node.init = declare(digits_[k], first);
    node.condition = binary("<", digit, limit);
    node.value = unary("++", digit);
    node.children = {block({body})};
    if (k + 1 < digits_.size()) node.marks = {};
    return make_stmt(std::move(node));
  }

  Stmt loop_;
  Header header_;
  std::vector<Digits> uses_;
  std::vector<Product> strides_;
  std::vector<Variable> digits_;  ///< For each stride.
  bool narrows_;                  ///< A digit may be converted to an `int`, which must then hold it.
  std::vector<Expr> conditions_;
};

std::optional<FlatLoop> as_flat_loop(const Stmt& stmt, const Region& region) {
  const auto header = header_of(stmt, region);
  const auto loop = header ? std::optional(FlatLoop(stmt, *header)) : std::nullopt;
  return loop && loop->is_grid() ? loop : std::nullopt;
}

}  // namespace

std::map<std::size_t, std::string> find_flat_loops(const Region& region) {
  std::map<std::size_t, std::string> found;
  visit_stmts(with_idioms_rewritten(region.body), [&](const Stmt& stmt) {
    if (as_flat_loop(stmt, region))
      found[stmt->location.offset] = counter_of(stmt).value_or(Increment{}).variable->name;
  });
  return found;
}

Nested with_nests(const Stmt& code, const Region& region, const std::set<std::size_t>& offsets) {
  Nested nested;
  nested.code = rewrite_stmts(code, [&](const Stmt& stmt) {
    auto loop = offsets.contains(stmt->location.offset) ? as_flat_loop(stmt, region) : std::nullopt;
    return loop ? loop->nest(nested.premises) : stmt;
  });
  return nested;
}

}  // namespace floe
