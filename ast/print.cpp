#include "ast/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <map>
#include <ranges>
#include <span>

#include "ast/build.h"
#include "ast/index.h"
#include "ast/rewrite.h"
#include "ast/wrap.h"

namespace floe {
namespace {

/// C's levels of binding, loosest first.
enum Precedence : std::uint8_t {
  kComma,
  kAssignment,
  kConditional,
  kOr,
  kAnd,
  kBitOr,
  kBitXor,
  kBitAnd,
  kEquality,
  kRelation,
  kShift,
  kSum,
  kProduct,
  kUnary,
  kPostfix,
};

Precedence binary_precedence(const std::string& op) {
  static const std::map<std::string, Precedence> kLevels{
      {",", kComma},    {"||", kOr},       {"&&", kAnd},      {"|", kBitOr},    {"^", kBitXor},
      {"&", kBitAnd},   {"==", kEquality}, {"!=", kEquality}, {"<", kRelation}, {"<=", kRelation},
      {">", kRelation}, {">=", kRelation}, {"<<", kShift},    {">>", kShift},   {"+", kSum},
      {"-", kSum},      {"*", kProduct},   {"/", kProduct},   {"%", kProduct}};
  return kLevels.at(op);
}

Precedence precedence(const Expr& expr) {
  switch (expr->kind) {
    case ExprKind::Integer:
      return expr->text.empty() && expr->value < 0 ? kUnary : kPostfix;
    case ExprKind::Unary:
    case ExprKind::Cast:
    case ExprKind::Verbatim:
      return kUnary;
    case ExprKind::Binary:
      return binary_precedence(expr->text);
    case ExprKind::Assign:
      return kAssignment;
    case ExprKind::Conditional:
      return kConditional;
    case ExprKind::Convert:
      return precedence(expr->operands[0]);
    default:
      return kPostfix;
  }
}

/// The mixtures that compilers ask to have in parentheses under -Wall.
bool is_confusable(Precedence outer, const Expr& operand) {
  const Precedence inner = precedence(operand);
  if (outer == kEquality || outer == kRelation || outer == kBitAnd || outer == kBitOr)
    if (unconverted(operand)->kind == ExprKind::Unary && unconverted(operand)->text == "!") return true;
  if (outer == kEquality || outer == kRelation) return inner == kEquality || inner == kRelation;
  if (outer == kBitOr || outer == kBitXor || outer == kBitAnd || outer == kShift)
    return inner != outer && inner < kProduct;
  return outer == kOr && inner == kAnd;
}

class ExprPrinter {
 public:
  explicit ExprPrinter(const PrintStyle& style) : style_(style) {}

  [[nodiscard]] std::string print(const Expr& expr, int least = kComma) const {
    const std::string text = bare(expr);
    return precedence(expr) < least ? "(" + text + ")" : text;
  }

 private:
  [[nodiscard]] std::string bare(const Expr& expr) const {
    const std::vector<Expr>& operands = expr->operands;
    switch (expr->kind) {
      case ExprKind::Integer:
        return expr->text.empty() ? number(expr) : expr->text;
      case ExprKind::Constant:
        return expr->text;
      case ExprKind::Variable:
        return expr->variable->name;
      case ExprKind::Unary:
        return prefixed(expr->text, print(operands[0], kUnary));
      case ExprKind::Postfix:
        return print(operands[0], kPostfix) + expr->text;
      case ExprKind::Binary:
        return infix(expr);
      case ExprKind::Assign:
        return fmt::format("{} {} {}", print(operands[0], kUnary), expr->text,
                           print(operands[1], kAssignment));
      case ExprKind::Conditional:
        return fmt::format("{} ? {} : {}", print(operands[0], kOr), print(operands[1], kOr),
                           print(operands[2], kConditional));
      case ExprKind::Cast:
        return fmt::format("({}){}", declaration_to_c(with_const(expr->type, false), "", style_),
                           print(operands[0], kUnary));
      case ExprKind::Convert:
        return bare(operands[0]);
      case ExprKind::Call:
        return call(expr);
      case ExprKind::Index:
        return fmt::format("{}[{}]", print(operands[0], kPostfix), print(operands[1]));
      case ExprKind::Member:
        return record(operands[0]) + expr->text;
      case ExprKind::Verbatim:
        return filled_in(expr);
      case ExprKind::Access:
        return fmt::format("<access {}>", expr->value);
    }
    return "";
  }

  static std::string number(const Expr& expr) {
    if (expr->type == index_type() || !is_integer(expr->type) || expr->type->bytes < int_type()->bytes)
      return std::to_string(expr->value);
    return fmt::format("{}{}{}", expr->value, expr->type->is_signed ? "" : "u",
                       expr->type->bytes == 8 ? "L" : "");
  }

  static std::string prefixed(const std::string& op, const std::string& operand) {
    const bool would_merge = op != "*" && op != "!" && op.back() == operand.front();
    return would_merge ? op + "(" + operand + ")" : op + operand;
  }

  [[nodiscard]] std::string infix(const Expr& expr) const {
    const Precedence level = precedence(expr);
    const auto side = [&](const Expr& operand, int least) {
      return print(operand, is_confusable(level, operand) ? kPostfix : least);
    };
    const int right_level = level == kAnd || level == kOr ? level : level + 1;
    return fmt::format("{}{}{} {}", side(expr->operands[0], level), level == kComma ? "" : " ", expr->text,
                       side(expr->operands[1], right_level));
  }

  [[nodiscard]] std::string call(const Expr& expr) const {
    std::vector<std::string> arguments;
    for (const Expr& operand : expr->operands) arguments.push_back(print(operand, kAssignment));
    const Callee& callee = *expr->callee;
    return fmt::format("{}({})", callee.helper ? with_helper_prefix(callee.name, style_) : callee.name,
                       fmt::join(arguments, ", "));
  }

  /// A record with its selector; an anonymous member is passed over.
  [[nodiscard]] std::string record(const Expr& expr) const {
    if (expr->kind == ExprKind::Member && expr->text.empty()) return record(expr->operands[0]);
    if (expr->kind == ExprKind::Unary && expr->text == "*") return print(expr->operands[0], kPostfix) + "->";
    return print(expr, kPostfix) + ".";
  }

  [[nodiscard]] std::string filled_in(const Expr& expr) const {
    const std::string pattern = expr->location.file ? expr->text : with_helper_prefix(expr->text, style_);
    std::string text;
    for (llvm::StringRef rest = pattern; !rest.empty();) {
      const llvm::StringRef plain = rest.substr(0, rest.find('$'));
      text += plain;
      rest = rest.drop_front(plain.size());
      if (!rest.consume_front("$")) break;
      std::size_t operand = 0;
      if (rest.consume_front("$") || rest.consumeInteger(10, operand)) {
        text += '$';
        continue;
      }
      const llvm::StringRef before = llvm::StringRef(text).rtrim();
      const bool is_delimited = !before.empty() && llvm::StringRef("{([,").contains(before.back()) &&
                                !rest.empty() && llvm::StringRef("})],").contains(rest.front());
      text += print(expr->operands.at(operand), is_delimited ? kAssignment : kPostfix);
    }
    return text;
  }

  const PrintStyle& style_;
};

class StmtPrinter {
 public:
  explicit StmtPrinter(const PrintStyle& style) : style_(style), margin_(style.margin) {}

  std::string print(const Stmt& stmt) {
    write(stmt);
    return std::move(text_);
  }

 private:
  void line(const std::string& text) {
    for (const std::string& part : wrapped(text, margin_.size())) text_ += margin_ + part + "\n";
  }

  void write(const Stmt& stmt) {
    if (!stmt->comment.empty()) line("// " + stmt->comment);
    switch (stmt->kind) {
      case StmtKind::Block:
        for (const auto& group : stmt->children | std::views::chunk_by(are_rows_alike)) write_group(group);
        return;
      case StmtKind::Expression:
      case StmtKind::Declare:
        return write_simple(stmt);
      case StmtKind::If:
        return write_if(stmt, "");
      case StmtKind::For:
        return write_for(stmt);
      case StmtKind::DoWhile:
        return braced("do ", stmt->children[0], fmt::format(" while ({});", condition(stmt->condition)));
      case StmtKind::Break:
        return line("break;");
      case StmtKind::Continue:
        return line("continue;");
      case StmtKind::Range:
        return controlled(range_header(stmt), stmt->children[0]);
      case StmtKind::Section:
        return braced("", stmt->children[0]);
      case StmtKind::Directive:
        text_ += margin_ + stmt->text + "\n";
        for (const Stmt& child : stmt->children)
          child->kind == StmtKind::Block ? braced("", child) : write(child);
        return;
    }
  }

  /// Whether both declare a plain pointer to a row of the same numbers. A stencil has a dozen such.
  static bool are_rows_alike(const Stmt& a, const Stmt& b) {
    const auto is_row = [](const Stmt& stmt) {
      if (stmt->kind != StmtKind::Declare || !stmt->value || !stmt->comment.empty()) return false;
      const Type& type = stmt->variable->type;
      return type->kind == TypeKind::Pointer && is_arithmetic(type->element) && !type->is_const &&
             !type->is_volatile && !type->is_restrict;
    };
    return is_row(a) && is_row(b) &&
           declaration_to_c(a->variable->type, "") == declaration_to_c(b->variable->type, "");
  }

  /// Several statements are pointers that share one declaration.
  void write_group(std::span<const Stmt> group) {
    if (group.size() == 1) return write(group.front());
    std::string text = simple(group.front());
    for (const Stmt& row : group.subspan(1))
      text +=
          fmt::format(", *{} = {}", row->variable->name, ExprPrinter(style_).print(row->value, kAssignment));
    line(text + ";");
  }

  [[nodiscard]] std::string simple(const Stmt& stmt) const {
    if (stmt->kind == StmtKind::Expression) return to_c(stmt->value, style_);
    const std::string declared = declaration_to_c(stmt->variable->type, stmt->variable->name, style_);
    return stmt->value ? declared + " = " + ExprPrinter(style_).print(stmt->value, kAssignment) : declared;
  }

  void write_simple(const Stmt& stmt) {
    std::string text = llvm::StringRef(simple(stmt)).rtrim().str();
    const bool is_whole = is_verbatim_statement(stmt) && (text.ends_with('}') || text.ends_with(';'));
    for (const llvm::StringRef part : llvm::split(is_whole ? text : text += ";", '\n')) line(part.str());
  }

  static bool is_verbatim_statement(const Stmt& stmt) {
    return stmt->kind == StmtKind::Expression && stmt->value->kind == ExprKind::Verbatim &&
           stmt->value->type->kind == TypeKind::Void;
  }

  [[nodiscard]] std::string condition(const Expr& expr) const {
    return ExprPrinter(style_).print(expr, kConditional);
  }

  void indented(const Stmt& body) {
    margin_ += style_.indent;
    write(body);
    margin_.resize(margin_.size() - style_.indent.size());
  }

  void braced(const std::string& head, const Stmt& body, const std::string& tail = "") {
    line(head + "{");
    indented(body);
    line("}" + tail);
  }

  /// Braces go only where the body is more than a chain of loops around one plain statement.
  static bool is_one_statement(const Stmt& body) {
    if (body->children.size() != 1 || !body->children[0]->comment.empty()) return false;
    const Stmt& only = body->children[0];
    if (only->kind == StmtKind::Range) return is_one_statement(only->children[0]);
    return (only->kind == StmtKind::Expression && !is_verbatim_statement(only)) ||
           only->kind == StmtKind::Break || only->kind == StmtKind::Continue;
  }

  void controlled(const std::string& head, const Stmt& body) {
    if (!is_one_statement(body)) return braced(head + " ", body);
    line(head);
    indented(body);
  }

  void write_if(const Stmt& stmt, const std::string& lead) {
    const std::string head = fmt::format("{}if ({})", lead, condition(stmt->condition));
    const std::vector<Stmt>& otherwise = stmt->children[1]->children;
    if (otherwise.empty() && lead.empty()) return controlled(head, stmt->children[0]);
    line(head + " {");
    indented(stmt->children[0]);
    if (otherwise.empty()) return line("}");
    if (otherwise.size() == 1 && otherwise[0]->kind == StmtKind::If && otherwise[0]->comment.empty())
      return write_if(otherwise[0], "} else ");
    braced("} else ", stmt->children[1]);
  }

  void write_for(const Stmt& stmt) {
    const std::vector<Stmt> inits = block({stmt->init})->children;
    if (inits.size() > 1) {
      StmtNode loop = *stmt;
      loop.init = nullptr;
      return braced("", block({stmt->init, make_stmt(loop)}));
    }
    const std::string test = stmt->condition ? condition(stmt->condition) : "";
    if (inits.empty() && !stmt->value && stmt->condition)
      return controlled("while (" + test + ")", stmt->children[0]);
    controlled(fmt::format("for ({}; {};{})", inits.empty() ? "" : simple(inits[0]), test,
                           stmt->value ? " " + to_c(stmt->value, style_) : ""),
               stmt->children[0]);
  }

  /// The test is `<` or `<=`, whichever gives the shorter bound.
  [[nodiscard]] std::string range_header(const Stmt& loop) const {
    const std::string& name = loop->variable->name;
    const bool rises = loop->step > 0;
    const ExprPrinter printer(style_);
    const std::string strict = " " + printer.print(loop->limit, kShift);
    const std::string inclusive = "= " + printer.print(index_add(loop->limit, rises ? -1 : 1), kShift);
    const bool is_shorter = inclusive.size() + (rises ? 1 : 0) <= strict.size();
    const std::string step = std::abs(loop->step) == 1
                                 ? (rises ? "++" : "--")
                                 : fmt::format(" {}= {}", rises ? '+' : '-', std::abs(loop->step));
    return fmt::format("for ({5} {0} = {1}; {0} {2}{3}; {0}{4})", name, to_c(loop->value, style_),
                       rises ? '<' : '>', is_shorter ? inclusive : strict, step, style_.index_name);
  }

  const PrintStyle& style_;
  std::string margin_;
  std::string text_;
};

}  // namespace

std::string with_helper_prefix(const std::string& text, const PrintStyle& style) {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(text).split(parts, kHelperPrefix);
  return llvm::join(parts, style.helper_prefix);
}

std::string to_c(const Expr& expr, const PrintStyle& style) { return ExprPrinter(style).print(expr); }

std::string to_c(const Stmt& stmt, const PrintStyle& style) { return StmtPrinter(style).print(stmt); }

std::string declaration_to_c(const Type& type, const std::string& name, const PrintStyle& style) {
  const std::string qualifiers =
      std::string(type->is_const ? "const " : "") + (type->is_volatile ? "volatile " : "");
  if (type->kind == TypeKind::Array) {
    const std::string extent = type->extent ? to_c(type->extent, style) : "";
    return declaration_to_c(type->element, fmt::format("{}[{}]", name, extent), style);
  }
  if (type->kind == TypeKind::Pointer) {
    const std::string pointer =
        "*" + qualifiers + (type->is_restrict && !name.empty() ? "restrict " : "") + name;
    return declaration_to_c(type->element,
                            type->element->kind == TypeKind::Array ? "(" + pointer + ")" : pointer, style);
  }
  const std::string& own = type->name == index_type()->name ? style.index_name : type->name;
  return qualifiers + (type->helper ? with_helper_prefix(own, style) : own) +
         (name.empty() ? "" : " " + name);
}

std::string identifier_from(const std::string& text) {
  constexpr std::size_t kLongest = 24;
  std::string name;
  for (const char letter : text) {
    if (llvm::isAlnum(letter))
      name += letter;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  name = llvm::StringRef(name).rtrim('_').str();
  return name.empty() || name.size() > kLongest || llvm::isDigit(name.front()) ? "value" : name;
}

std::string quoted(const std::string& text) {
  std::string literal;
  llvm::raw_string_ostream(literal).write_escaped(text);
  return '"' + literal + '"';
}

std::string helpers_to_c(const Stmt& stmt, const PrintStyle& style, std::set<std::string>& printed) {
  std::string text;
  const std::function<void(const std::shared_ptr<const Helper>&)> define = [&](const auto& helper) {
    if (!helper || !printed.insert(helper->name).second) return;
    for (const auto& needed : helper->needs) define(needed);
    if (!helper->definition.empty()) text += with_helper_prefix(helper->definition, style) + "\n";
  };
  const auto define_type = [&](Type type) {
    for (; type; type = type->element) define(type->helper);
  };
  visit_stmts(stmt, [&](const Stmt& part) {
    if (part->variable) define_type(part->variable->type);
  });
  visit_exprs(stmt, [&](const Expr& part) {
    define_type(part->type);
    if (part->callee) define(part->callee->helper);
  });
  return text;
}

}  // namespace floe
