#include "codegen/names.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"

namespace floe {
namespace {

class Namer {
 public:
  Namer(const Stmt& code, const std::set<std::string>& reserved, const std::set<std::string>& reusable)
      : reserved_(reserved), reusable_(reusable), free_(free_variables(code)) {}

  Stmt rename(const Stmt& stmt) {
    if (stmt->kind == StmtKind::Declare) return declaration(stmt, {&stmt, 1});
    const std::size_t outer = visible_.size();
    StmtNode node = *stmt;
    if (stmt->init)
      node.init = stmt->init->kind == StmtKind::Block ? block(rename_all(stmt->init->children, stmt))
                                                      : rename_all({stmt->init}, stmt)[0];
    for (Expr* expr : {&node.value, &node.condition, &node.limit}) *expr = substitute(*expr, renamed_);
    if (stmt->kind == StmtKind::Range) node.variable = introduce(stmt->variable, {&stmt, 1});
    node.children = rename_all(stmt->children, nullptr);
    visible_.resize(outer);
    return make_stmt(std::move(node));
  }

 private:
  /// Declarations reach to the end of the list, or through `owner` if they are its initialisation.
  std::vector<Stmt> rename_all(const std::vector<Stmt>& statements, const Stmt& owner) {
    std::vector<Stmt> result;
    for (std::size_t k = 0; k < statements.size(); ++k) {
      const std::span<const Stmt> scope = owner ? std::span(&owner, 1) : std::span(statements).subspan(k);
      result.push_back(statements[k]->kind == StmtKind::Declare ? declaration(statements[k], scope)
                                                                : rename(statements[k]));
    }
    return result;
  }

  Stmt declaration(const Stmt& stmt, std::span<const Stmt> scope) {
    StmtNode node = *stmt;
    node.variable = introduce(stmt->variable, scope);
    node.value = substitute(stmt->value, renamed_);
    return make_stmt(std::move(node));
  }

  [[nodiscard]] Type renamed_type(const Type& type) const {
    if (!type->element) return type;
    TypeNode node = *type;
    node.element = renamed_type(type->element);
    node.extent = substitute(type->extent, renamed_);
    return std::make_shared<const TypeNode>(std::move(node));
  }

  Variable introduce(const Variable& variable, std::span<const Stmt> scope) {
    const std::string base = variable->location.file || is_identifier(variable->name)
                                 ? variable->name
                                 : identifier_from(variable->name);
    const bool ends_in_digit = std::isdigit(static_cast<unsigned char>(base.back())) != 0;
    std::string name = base;
    for (int number = 2; !is_available(name, scope); ++number)
      name = base + (ends_in_digit ? "_" : "") + std::to_string(number);
    visible_.push_back(name);
    Variable fresh = make_variable(name, renamed_type(variable->type));
    renamed_[variable] = reference(fresh);
    return fresh;
  }

  static bool is_identifier(const std::string& name) {
    const auto is_letter = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
    };
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
           std::ranges::all_of(name, is_letter);
  }

  [[nodiscard]] bool is_available(const std::string& name, std::span<const Stmt> scope) const {
    if (std::ranges::contains(visible_, name)) return false;
    // The source's own text, kept as the fallback, may use any of the program's names.
    const auto is_source_text = [](const Stmt& stmt) {
      return stmt->kind == StmtKind::Directive && stmt->location.file;
    };
    const auto has_source_text = [&](const Stmt& stmt) { return contains_stmt(stmt, is_source_text); };
    if (reserved_.contains(name) &&
        (!reusable_.contains(name) || std::ranges::any_of(scope, has_source_text)))
      return false;
    return std::ranges::none_of(free_, [&](const Variable& used) {
      return used->name == name &&
             std::ranges::any_of(scope, [&](const Stmt& stmt) { return mentions(stmt, used); });
    });
  }

  const std::set<std::string>& reserved_;
  const std::set<std::string>& reusable_;
  std::vector<Variable> free_;
  std::vector<std::string> visible_;
  Substitution renamed_;
};

}  // namespace

std::vector<Variable> free_variables(const Stmt& code) {
  std::set<Variable> known;
  visit_stmts(code, [&](const Stmt& stmt) { known.insert(stmt->variable); });
  std::vector<Variable> used;
  visit_exprs(code, [&](const Expr& expr) {
    if (expr->variable && known.insert(expr->variable).second) used.push_back(expr->variable);
  });
  return used;
}

Stmt with_distinct_names(const Stmt& code, const std::set<std::string>& reserved,
                         const std::set<std::string>& reusable) {
  return Namer(code, reserved, reusable).rename(code);
}

}  // namespace floe
