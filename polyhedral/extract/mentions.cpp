#include "polyhedral/extract/mentions.h"

#include <algorithm>
#include <utility>

#include "ast/build.h"
#include "ast/print.h"
#include "polyhedral/extract/exact_index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

enum class Use : std::uint8_t { Address, Read, Write, Update };

bool is_initialiser_list(const Expr& expr) {
  return expr->kind == ExprKind::Verbatim && expr->text.starts_with('{');
}

Access blank_access(std::string text, const Location& location) {
  return {.array = nullptr,
          .lvalue = nullptr,
          .cells = all_pairs(0, 0),
          .text = std::move(text),
          .location = location};
}

class MentionFinder {
 public:
  MentionFinder(Scope scope, Values& values, AffineReader& reader, Stores& stores)
      : scope_(std::move(scope)), values_(values), reader_(reader), stores_(stores) {}

  Draft read(const Stmt& stmt) {
    draft_.statement = {.counters = scope_.counters, .domain = scope_.where, .location = stmt->location};
    draft_.statement.body = statement(stmt);
    for (const std::size_t number : written_)
      draft_.mentions[number].access.surely_writes = draft_.mentions[number].access.is_certain = true;
    mark_folds();
    return std::move(draft_);
  }

 private:
  Stmt statement(const Stmt& stmt) {
    StmtNode node = *stmt;
    switch (stmt->kind) {
      case StmtKind::Expression:
        values_.execute(stmt, [&] { node.value = value(stmt->value); });
        break;
      case StmtKind::Declare:
        return declaration(stmt);
      case StmtKind::Block:
        for (Stmt& child : node.children) child = statement(child);
        return block(node.children);
      case StmtKind::If:
        return branches(stmt);
      case StmtKind::For:
      case StmtKind::DoWhile:
        for (Expr* part : {&node.condition, &node.value})
          if (*part) perhaps(scope_.where, false, [&] { *part = value(*part); });
        break;
      default:
        break;
    }
    return make_stmt(std::move(node));
  }

  /// What is declared under a condition lives and dies within this statement, and needs no model.
  Stmt declaration(const Stmt& stmt) {
    Stmt result = block({});
    const Variable& variable = stmt->variable;
    for (Type type = variable->type; type; type = type->element)
      if (type->extent && !stores_.is_stable(type->extent))
        throw Refusal("the size of this array changes within the region", variable->location);
    if (conditions_ > 0) locals_.insert(variable);
    values_.execute(stmt, [&] {
      if (conditions_ > 0)
        result = declare(variable, stmt->value ? value(stmt->value) : nullptr);
      else if (stmt->value)
        result = evaluate(value(assign("=", target_of(stmt), assignable(variable->type, stmt->value))));
    });
    return result;
  }

  static Expr target_of(const Stmt& declaration) {
    ExprNode node = *reference(declaration->variable);
    node.location = declaration->variable->location;
    return make_expr(std::move(node));
  }

  /// Runs `read` for code that runs only at `where`, and returns what it surely writes.
  std::set<std::size_t> perhaps(const isl::set& where, bool is_exact, const std::function<void()>& read) {
    const Scope whole = std::exchange(scope_, {scope_.counters, where, scope_.is_certain && is_exact});
    const std::set<std::size_t> before = written_;
    const int uncertain = std::exchange(uncertain_, uncertain_ + (is_exact ? 0 : 1));
    ++conditions_;
    read();
    --conditions_;
    uncertain_ = uncertain;
    scope_ = whole;
    return std::exchange(written_, before);
  }

  /// Returns the condition as the statement is to hold it. An affine one is put in terms of counters and
  /// parameters, so that it can be decided for a part of the domain and needs no temporaries.
  Expr either(const Expr& written, const std::function<void()>& then,
              const std::function<void()>& otherwise) {
    const Expr condition = values_.resolved(written);
    const Outcomes outcomes = reader_.outcomes(condition, scope_);
    const bool is_affine = outcomes.is_exact && scope_.varies(condition);
    Expr held = value(is_affine ? condition : written);
    if (is_affine) held = rewrite(reader_.with_parameters(condition, scope_), with_fewer_casts);
    const std::set<std::size_t> first = perhaps(outcomes.may_hold, outcomes.is_exact, then);
    const std::set<std::size_t> second = perhaps(outcomes.may_fail, outcomes.is_exact, otherwise);
    std::ranges::set_intersection(first, second, std::inserter(written_, written_.end()));
    return held;
  }

  Stmt branches(const Stmt& stmt) {
    StmtNode node = *stmt;
    values_.forget_set_in(evaluate(stmt->condition));
    const Expr condition = values_.resolved(stmt->condition);
    Values then = values_;
    const auto then_branch = [&] {
      node.children[0] = statement(stmt->children[0]);
      std::swap(then, values_);
    };
    node.condition =
        either(stmt->condition, then_branch, [&] { node.children[1] = statement(stmt->children[1]); });
    values_.join(condition, then, Values(values_));
    return make_stmt(std::move(node));
  }

  Expr value(const Expr& expr) {
    if (const Expr counted = expr->variable ? values_.with_counters(expr) : expr; counted != expr)
      return counted;
    if (is_lvalue(expr)) return lvalue(expr, expr->type->kind == TypeKind::Array ? Use::Address : Use::Read);
    std::vector<Expr> operands = expr->operands;
    const auto read_operand = [&](std::size_t k) { return [&, k] { operands[k] = value(operands[k]); }; };
    if (is_store(expr)) {
      if (operands.size() > 1) read_operand(1)();
      operands[0] = lvalue(operands[0], expr->text == "=" ? Use::Write : Use::Update);
    } else if (expr->kind == ExprKind::Unary && expr->text == "&" && is_lvalue(operands[0])) {
      operands[0] = lvalue(operands[0], Use::Address);
    } else if (expr->kind == ExprKind::Conditional || is_logical(expr)) {
      const std::function<void()> skip = [] {};
      operands[0] = either(expr->operands[0], expr->text == "||" ? skip : read_operand(1),
                           expr->text == "&&" ? skip : read_operand(operands.size() - 1));
    } else if (expr->callee) {
      return call(expr);
    } else {
      for (Expr& operand : operands) operand = value(operand);
    }
    return with_fewer_casts(with_operands(expr, std::move(operands)));
  }

  Expr call(const Expr& expr) {
    const Effects effects = expr->callee->effects;
    if (const Expr body = effects == Effects::Reads && expr->kind == ExprKind::Call ? inlined(expr) : nullptr)
      return value(body);
    std::vector<Expr> operands = expr->operands;
    if (expr->kind == ExprKind::Call || is_initialiser_list(expr) || expr->value == 1) {
      for (Expr& operand : operands) operand = value(operand);
    } else {
      perhaps(scope_.where, false, [&] {
        for (Expr& operand : operands)
          operand = operand->variable ? lvalue(operand, Use::Update) : value(operand);
      });
    }
    const auto leads_to_memory = [](const Expr& operand) {
      return !is_arithmetic(operand->type) && operand->kind != ExprKind::Constant;
    };
    const bool reads = effects != Effects::Stream || !expr->callee->is_library ||
                       std::ranges::any_of(expr->operands, leads_to_memory);
    if (effects != Effects::None)
      imply({reads, effects == Effects::Unknown, effects != Effects::Reads,
             expr->kind == ExprKind::Call ? expr->callee->name + "()" : "this construct", expr->location});
    return with_operands(expr, std::move(operands));
  }

  void imply(Implied implied) {
    if (implied.reads_memory) stores_.add_wild_access(false);
    if (implied.writes_memory) stores_.add_wild_access(true);
    draft_.implied.push_back(std::move(implied));
  }

  Expr lvalue(const Expr& expr, Use use) {
    const bool writes = use == Use::Write || use == Use::Update;
    const auto written_path = path_of(expr);
    const bool is_named = written_path && written_path->pointer_steps() == 0;
    // The variable that is assigned to, or read as a value, stays; only those inside the lvalue are resolved.
    const auto path = expr->variable ? written_path : path_of(values_.resolved(expr));
    if (expr->type->is_volatile || (path && path->root->storage == Storage::ThreadLocal))
      imply({.is_ordered = true, .text = to_c(expr), .location = expr->location});
    if (!path || !stores_.has_stable_pointers(*path, During::Sweep)) {
      const bool is_in_string = expr->kind == ExprKind::Index &&
                                expr->operands[0]->kind == ExprKind::Constant &&
                                expr->operands[0]->type->kind == TypeKind::Array;
      if (use != Use::Address && !is_in_string) imply({true, writes, false, to_c(expr), expr->location});
      return with_parts_read(expr);
    }
    if (locals_.contains(path->root)) return with_parts_read(expr);
    if (writes) note_store(*path, expr);
    const bool is_fixed = is_named && path->steps.empty() && !path->is_in_memory() &&
                          expr->type->kind != TypeKind::Array && !stores_.may_change(*path);
    return is_fixed ? expr : mention(*path, use, expr);
  }

  void note_store(const Path& path, const Expr& lvalue) {
    stores_.add_store(path);
    const auto written = path_of(lvalue);
    if (written && stores_.is_swapped(*written))
      imply({.text = "the swap of " + to_c(lvalue), .location = lvalue->location, .is_swap = true});
    else if (stores_.may_overwrite_swapped(path))
      stores_.add_wild_access(true);
  }

  /// An lvalue that is not modelled, with the values that lead to it read.
  Expr with_parts_read(const Expr& expr) {
    std::vector<Expr> operands = expr->operands;
    for (Expr& operand : operands) {
      const bool is_enclosing =
          is_lvalue(operand) && (expr->kind == ExprKind::Member || operand->type->kind == TypeKind::Array);
      operand = is_enclosing ? with_parts_read(operand) : value(operand);
    }
    return with_operands(expr, std::move(operands));
  }

  Expr mention(const Path& path, Use use, const Expr& source) {
    std::vector<Expr> shown;
    bool is_stable = true;
    for (std::size_t k = 0; k < path.steps.size(); ++k) {
      const PathStep& step = path.steps[k];
      if (step.follows_pointer() && path.prefix(k).is_in_memory())
        read_pointer(path.prefix(k), shown, is_stable, source);
      shown.push_back(step.subscript ? value(step.subscript) : nullptr);
      is_stable = is_stable && (!step.subscript || stores_.is_stable(step.subscript));
    }
    const std::size_t number =
        record({path, shown, scope_, blank_access(to_c(source), source->location)}, use, is_stable);
    return make_expr(
        {.kind = ExprKind::Access, .type = source->type, .value = static_cast<std::int64_t>(number)});
  }

  void read_pointer(const Path& path, const std::vector<Expr>& shown, bool is_stable, const Expr& source) {
    record({path, shown, scope_, blank_access(to_c(path.lvalue()), source->location)}, Use::Read, is_stable);
  }

  std::size_t record(Mention fresh, Use use, bool is_stable) {
    const Expr lvalue = fresh.path.lvalue();
    const Location location = fresh.access.location;
    auto found = std::ranges::find_if(draft_.mentions,
                                      [&](const Mention& old) { return equal(old.path.lvalue(), lvalue); });
    if (found == draft_.mentions.end() || has_side_effects(lvalue))
      found = draft_.mentions.insert(draft_.mentions.end(), std::move(fresh));
    const auto number = static_cast<std::size_t>(found - draft_.mentions.begin());
    Access& access = found->access;
    if (found->scope.where.get() != scope_.where.get())
      found->scope.where = found->scope.where.unite(scope_.where).coalesce();
    if (conditions_ == 0) unconditional_.insert(number);
    access.is_certain = unconditional_.contains(number) || (access.is_certain && uncertain_ == 0);
    found->scope.is_certain = found->scope.is_certain && scope_.is_certain;
    access.reads = access.reads || ((use == Use::Read || use == Use::Update) && !written_.contains(number));
    if (use == Use::Write || use == Use::Update) {
      if (!access.writes) access.location = location;
      access.writes = true;
      if (is_stable) written_.insert(number);
    }
    return number;
  }

  /// An access is a fold if each of its mentions belongs to an update whose value is not used.
  void mark_folds() {
    std::map<std::int64_t, int> other_mentions;
    std::map<std::int64_t, std::set<Fold>> folds;
    visit_exprs(draft_.statement.body, [&](const Expr& expr) {
      if (expr->kind == ExprKind::Access) ++other_mentions[expr->value];
    });
    visit_stmts(draft_.statement.body, [&](const Stmt& stmt) {
      const auto update = stmt->kind == StmtKind::Expression ? as_update(stmt->value) : std::nullopt;
      if (!update || update->target->kind != ExprKind::Access) return;
      const std::int64_t number = update->target->value;
      folds[number].insert(update->fold);
      floe::visit(stmt->value,
                  [&](const Expr& part) { other_mentions[number] -= equal(part, update->target) ? 1 : 0; });
    });
    for (const Mention& user : draft_.mentions)
      for (const Expr& subscript : user.shown)
        floe::visit(subscript, [&](const Expr& part) {
          other_mentions[part->value] += part->kind == ExprKind::Access ? 1 : 0;
        });
    for (const auto& [number, operators] : folds)
      if (operators.size() == 1 && other_mentions[number] == 0)
        draft_.mentions[number].access.fold = *operators.begin();
  }

  Scope scope_;
  Values& values_;
  AffineReader& reader_;
  Stores& stores_;
  Draft draft_;
  int conditions_ = 0;             ///< Around the point being read,
  int uncertain_ = 0;              ///< and those of them that depend on data.
  std::set<std::size_t> written_;  ///< The mentions surely written by now.
  std::set<std::size_t> unconditional_;
  std::set<Variable> locals_;
};

}  // namespace

Expr assignable(const Type& type, const Expr& value) {
  if (!is_initialiser_list(value) && type->kind != TypeKind::Array) return value;
  ExprNode literal = is_initialiser_list(value) ? *value : *verbatim("{$0}", type, {value});
  literal.text = "(" + declaration_to_c(with_const(type, false), "") + ")" + literal.text;
  literal.value = 1;
  return make_expr(std::move(literal));
}

Draft read_statement(const Stmt& stmt, const Scope& scope, Values& values, AffineReader& reader,
                     Stores& stores) {
  return MentionFinder(scope, values, reader, stores).read(stmt);
}

}  // namespace floe
