// The translation of expressions, and of the functions that they call.
#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "ast/build.h"
#include "ast/clang/effects.h"
#include "ast/clang/translator.h"
#include "ast/print.h"
#include "ast/rewrite.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// Floe's passes recurse over the tree. This depth fits their stack, and leaves room for a sum of 1000 terms.
constexpr int kMostExprDepth = 2000;
/// Folding repeats a local's value at each use, so a chain of locals could grow exponentially.
constexpr int kMostFoldedNodes = 1000;

std::shared_ptr<const Callee> callee_with(std::string name, Effects effects, bool is_library = false) {
  return std::make_shared<const Callee>(Callee{std::move(name), effects, is_library});
}

Expr cast_node(ExprKind kind, const Type& type, const Expr& operand) {
  return make_expr({.kind = kind, .type = type, .operands = {operand}, .location = operand->location});
}

/// Where an expression is moved to, C would no longer convert it unasked.
Expr with_explicit_conversion(const Expr& value) {
  if (value->kind != ExprKind::Convert) return value;
  return cast_node(ExprKind::Cast, value->type, value->operands[0]);
}

Expr as_value_of(const Type& type, const Expr& value) {
  return same_type(type, value->type) ? with_explicit_conversion(value) : cast(type, value);
}

bool is_plain_value(const Expr& value) {
  return !contains(value,
                   [](const Expr& part) { return part->kind == ExprKind::Verbatim || is_store(part); });
}

/// The mark of a Verbatim's operand that is read and nothing else.
Expr only_read(const Expr& operand) {
  const TypeKind kind = operand->type->kind;
  if (operand->kind == ExprKind::Convert || kind == TypeKind::Array || kind == TypeKind::Record)
    return operand;
  return cast_node(ExprKind::Convert, operand->type, operand);
}

bool fits_in(const Expr& expr, int& nodes) {
  return --nodes >= 0 &&
         llvm::all_of(expr->operands, [&](const Expr& operand) { return fits_in(operand, nodes); });
}

bool is_small(const Expr& expr) {
  int nodes = kMostFoldedNodes;
  return fits_in(expr, nodes);
}

/// A literal of the type that C gives the value after promotion.
std::string spelt_by_value(const llvm::APSInt& value) {
  const bool is_narrow = value.getBitWidth() < 32;
  const std::string suffix =
      std::string(value.isUnsigned() && !is_narrow ? "u" : "") + (value.getBitWidth() > 32 ? "L" : "");
  if (!value.isNegative()) return llvm::toString(value, 10) + suffix;
  if (!value.isMinSignedValue()) return "(" + llvm::toString(value, 10) + suffix + ")";
  return "(" + llvm::toString(value + 1, 10, true) + suffix + " - 1)";
}

/// The operand that parentheses, `__extension__`, `_Generic` and the like stand for; otherwise null.
const clang::Expr* wrapped_operand(const clang::Expr* source) {
  if (const auto* parentheses = dyn_cast<clang::ParenExpr>(source)) return parentheses->getSubExpr();
  if (const auto* full = dyn_cast<clang::FullExpr>(source)) return full->getSubExpr();
  if (const auto* generic = dyn_cast<clang::GenericSelectionExpr>(source)) return generic->getResultExpr();
  if (const auto* choice = dyn_cast<clang::ChooseExpr>(source)) return choice->getChosenSubExpr();
  const auto* op = dyn_cast<clang::UnaryOperator>(source);
  return op && op->getOpcode() == clang::UO_Extension ? op->getSubExpr() : nullptr;
}

/// The condition in glibc's expansion of `assert`, or null.
const clang::Expr* asserted_condition(const clang::Stmt* node) {
  const auto fails = [](const clang::Stmt* branch) {
    return branch && called_name(branch) == "__assert_fail";
  };
  if (const auto* branch = dyn_cast<clang::IfStmt>(node)) {
    return fails(branch->getElse()) ? branch->getCond() : nullptr;
  }
  const auto* choice = dyn_cast<clang::ConditionalOperator>(node);
  return choice && fails(choice->getFalseExpr()) ? choice->getCond() : nullptr;
}

bool is_inside_verbatim(Expr lvalue) {
  while (lvalue->kind == ExprKind::Member) lvalue = lvalue->operands[0];
  return lvalue->kind == ExprKind::Verbatim;
}

bool has_designator(const clang::InitListExpr* list) {
  return llvm::any_of(list->inits(),
                      [](const clang::Expr* item) { return isa<clang::DesignatedInitExpr>(item); });
}

const clang::InitListExpr* as_written(const clang::InitListExpr* list) {
  return list->getSyntacticForm() ? list->getSyntacticForm() : list;
}

/// Prints with `$k` in place of each of the variables. Clang's printer has a hook for expressions, but skips
/// it inside declarations and types, so the variables are renamed while it runs.
std::string printed_with_holes(const clang::Stmt* source, const std::vector<const clang::VarDecl*>& variables,
                               clang::ASTContext& ast) {
  constexpr char kHole = '\1';  // Escaped wherever it is part of a literal.
  const auto rename = [](const clang::VarDecl* variable, clang::DeclarationName name) {
    for (clang::VarDecl* declaration : variable->redecls()) declaration->setDeclName(name);
  };
  std::vector<clang::DeclarationName> names;
  for (const clang::VarDecl* variable : variables) {
    const std::string hole = kHole + std::to_string(names.size());
    names.push_back(variable->getDeclName());
    rename(variable, &ast.Idents.get(hole));
  }
  clang::PrintingPolicy policy = ast.getPrintingPolicy();
  policy.PrintAsCanonical = true;  // `typeof` is not a keyword in every dialect.
  policy.Indentation = 1;
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  source->printPretty(stream, nullptr, policy, 0, "\n", &ast);
  for (std::size_t k = 0; k < variables.size(); k++) rename(variables[k], names[k]);

  std::string text;
  for (const char c : printed) text += c == kHole ? "$" : c == '$' ? "$$" : std::string(1, c);
  return text;
}

/// Replaces the spellings that only Clang, or only GNU dialects, accept.
std::string made_portable(llvm::StringRef text) {
  std::string result;
  char quote = 0;
  while (!text.empty()) {
    const bool starts_word =
        !quote && (result.empty() || !(llvm::isAlnum(result.back()) || result.back() == '_'));
    if (starts_word && text.consume_front("asm ")) result += "__asm__ ";
    if (starts_word) text.consume_front(kTypeGenericPrefix);
    const std::size_t length = quote && text.starts_with("\\") ? 2 : 1;
    if (text.starts_with("\"") || text.starts_with("'"))
      quote = !quote ? text[0] : quote == text[0] ? 0 : quote;
    result += text.take_front(length);
    text = text.substr(length);
  }
  return result;
}

std::string on_one_line(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> lines;
  text.split(lines, '\n', -1, false);
  for (llvm::StringRef& line : lines) line = line.trim();
  const bool has_pragma = llvm::any_of(lines, [](llvm::StringRef line) { return line.starts_with("#"); });
  return has_pragma ? text.str() : llvm::join(lines, " ");
}

}  // namespace

Expr Translator::expr(const clang::Expr* source) {
  if (!source) return {};
  const Location location = unit_.locate(source->getSourceRange());
  const bool is_level = !isa<clang::ImplicitCastExpr, clang::ParenExpr>(source);
  std::optional<Nesting> nesting;
  if (is_level) nesting.emplace(expr_depth_, kMostExprDepth, "expressions", location);
  const Expr result = unlocated_expr(source);
  if (result->location.file) return result;
  ExprNode located = *result;
  located.location = location;
  return make_expr(std::move(located));
}

Expr Translator::node(ExprKind kind, const clang::Expr* source, llvm::StringRef text,
                      std::vector<Expr> operands) {
  return make_expr(
      {.kind = kind, .type = type(source->getType()), .text = text.str(), .operands = std::move(operands)});
}

Expr Translator::unlocated_expr(const clang::Expr* source) {
  if (const auto* cast = dyn_cast<clang::ImplicitCastExpr>(source)) return implicit_cast(cast);
  if (Expr expansion = macro_expansion(source)) return expansion;
  if (const clang::Expr* operand = wrapped_operand(source)) return expr(operand);
  if (const auto* name = dyn_cast<clang::DeclRefExpr>(source)) return named(name);
  if (const auto* field = dyn_cast<clang::MemberExpr>(source)) return member(field);
  if (const auto* invocation = dyn_cast<clang::CallExpr>(source)) return call(invocation);
  if (const auto* list = dyn_cast<clang::InitListExpr>(source)) return initialiser_list(list);
  if (const auto* statements = dyn_cast<clang::StmtExpr>(source)) return statement_expr(statements);
  if (Expr result = literal(source)) return result;
  if (Expr result = operation(source)) return result;
  return opaque(source);
}

/// The expression under the name of the macro that it comes from, or null.
Expr Translator::macro_expansion(const clang::Expr* source) {
  const auto is_unfit = [&](const clang::Stmt* part) {
    const auto* name = dyn_cast<clang::DeclRefExpr>(part);
    const clang::VarDecl* variable = named_variable(part);
    return (variable && !variable->isFileVarDecl()) ||
           (name && !can_name(name->getDecl(), name->getLocation()));
  };
  const auto is_local = [&](const std::string& name) { return locals_.contains(name); };
  const std::vector<MacroUse> macros = unit_.macros_covering(source->getSourceRange());
  for (const MacroUse& macro : llvm::reverse(macros)) {
    if (macro.name == "assert" && macro.is_system) return assertion(source);
    if (macro.is_function_like || (macro.is_system && macro.name.starts_with("__"))) continue;
    const bool is_number = source->getType()->isArithmeticType() && source->isPRValue();
    const bool is_null = source->isNullPointerConstant(ast_, clang::Expr::NPC_NeverValueDependent);
    if (!(is_number || is_null) || !source->isEvaluatable(ast_) || find_node(source, is_unfit)) return {};
    const auto identifiers = unit_.identifiers_behind(macro, unit_.at(site_.span.begin));
    if (!identifiers || (!is_in_region(macro.location) && llvm::any_of(*identifiers, is_local))) continue;
    free_names_.insert(identifiers->begin(), identifiers->end());
    const bool is_primary = isa<clang::ParenExpr>(source) || source->getBeginLoc() == source->getEndLoc();
    return spelt_constant(source, is_primary ? macro.name : "(" + macro.name + ")");
  }
  return {};
}

/// As a call it stays readable and still obeys NDEBUG.
Expr Translator::assertion(const clang::Expr* expansion) {
  static const auto kAssert = callee_with("assert", Effects::Stream, true);
  const clang::Stmt* test = find_node(expansion, asserted_condition);
  if (!test) return {};
  return make_expr({.kind = ExprKind::Call,
                    .type = void_type(),
                    .callee = kAssert,
                    .operands = {expr(asserted_condition(test))}});
}

/// An integer with empty `text` is spelt by its value.
Expr Translator::spelt_constant(const clang::Expr* source, const std::string& text) {
  ExprNode result = {
      .kind = ExprKind::Constant, .type = type(source->getType().getUnqualifiedType()), .text = text};
  clang::Expr::EvalResult evaluated;
  if (source->getType()->isIntegerType() && source->EvaluateAsInt(evaluated, ast_)) {
    const llvm::APSInt& value = evaluated.Val.getInt();
    if (text.empty()) result.text = spelt_by_value(value);
    if (value.isRepresentableByInt64() && result.type->kind != TypeKind::Other) {
      result.kind = ExprKind::Integer;
      result.value = value.getExtValue();
    }
  }
  return make_expr(std::move(result));
}

/// Null unless the expression is a constant in itself.
Expr Translator::literal(const clang::Expr* source) {
  if (isa<clang::IntegerLiteral, clang::FloatingLiteral, clang::CharacterLiteral, clang::ImaginaryLiteral,
          clang::CXXBoolLiteralExpr, clang::CXXNullPtrLiteralExpr, clang::PredefinedExpr>(source)) {
    return spelt_constant(source, unit_.spelling(source->getBeginLoc()));
  }
  if (const auto* string = dyn_cast<clang::StringLiteral>(source)) {
    std::vector<std::string> pieces;
    for (unsigned k = 0; k < string->getNumConcatenated(); k++) {
      pieces.push_back(unit_.spelling(string->getStrTokenLoc(k)));
    }
    return spelt_constant(source, llvm::join(pieces, " "));
  }
  const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(source);
  if (!size && !isa<clang::OffsetOfExpr, clang::TypeTraitExpr, clang::SourceLocExpr>(source)) return {};
  if (!constant_value(source, ast_)) return {};
  const bool is_by_type = size && size->getKind() == clang::UETT_SizeOf &&
                          (size->getTypeOfArgument()->isBuiltinType() || is_in_region(size->getExprLoc()));
  if (!is_by_type) return spelt_constant(source, "");
  return spelt_constant(source, "sizeof(" + declaration_to_c(type(size->getTypeOfArgument()), "") + ")");
}

Expr Translator::named(const clang::DeclRefExpr* source) {
  if (const clang::VarDecl* declaration = named_variable(source)) return current(declaration);
  const clang::ValueDecl* declaration = source->getDecl();
  if (isa<clang::EnumConstantDecl>(declaration) && !can_name(declaration, source->getLocation())) {
    return spelt_constant(source, "");
  }
  return spelt_constant(source, reserve_names_in(declaration->getNameAsString()));
}

Expr Translator::current(const clang::VarDecl* declaration) {
  const auto bound = bindings_.find(declaration);
  return bound == bindings_.end() ? reference(variable(declaration)) : bound->second;
}

Expr Translator::loaded(const clang::ImplicitCastExpr* source) {
  const clang::Expr* lvalue = source->getSubExpr();
  const clang::VarDecl* declaration = named_variable(lvalue->IgnoreParens());
  if (declaration && !declaration->hasLocalStorage() && !declaration->isWeak() &&
      !counts_as_local(declaration) && constant_value(source, ast_)) {
    const bool keeps_name = can_name(declaration, source->getExprLoc());
    return spelt_constant(source, keeps_name ? reserve_names_in(declaration->getNameAsString()) : "");
  }
  const Expr value = expr(lvalue);
  return lvalue->refersToBitField() ? node(ExprKind::Convert, source, "", {value}) : value;
}

Expr Translator::implicit_cast(const clang::ImplicitCastExpr* source) {
  if (source->getCastKind() == clang::CK_LValueToRValue) return loaded(source);
  const Expr operand = expr(source->getSubExpr());
  const clang::QualType target = source->getType();
  switch (source->getCastKind()) {
    case clang::CK_IntegralToPointer:
    case clang::CK_PointerToIntegral:
      return node(ExprKind::Cast, source, "", {operand});
    case clang::CK_BitCast:
      // The value may be moved to where it is indexed, and there its type matters.
      if (target->isVoidPointerType() || target->isFunctionPointerType()) return operand;
      return node(ExprKind::Cast, source, "", {operand});
    case clang::CK_NoOp:
      return operand;
    default:
      const bool is_number = target->isArithmeticType() || target->isVectorType();
      return is_number ? node(ExprKind::Convert, source, "", {operand}) : operand;
  }
}

/// Null unless the tree has a node for the operator.
Expr Translator::operation(const clang::Expr* source) {
  if (const auto* op = dyn_cast<clang::BinaryOperator>(source)) {
    const Expr left = expr(op->getLHS());
    if (op->isAssignmentOp() && is_inside_verbatim(left)) return {};
    const ExprKind kind = op->isAssignmentOp() ? ExprKind::Assign : ExprKind::Binary;
    return node(kind, source, op->getOpcodeStr(), {left, expr(op->getRHS())});
  }
  if (const auto* op = dyn_cast<clang::UnaryOperator>(source)) {
    if (op->getOpcode() == clang::UO_Real || op->getOpcode() == clang::UO_Imag) return {};
    const Expr operand = expr(op->getSubExpr());
    if (op->isIncrementDecrementOp() && is_inside_verbatim(operand)) return {};
    const ExprKind kind = op->isPostfix() ? ExprKind::Postfix : ExprKind::Unary;
    return node(kind, source, clang::UnaryOperator::getOpcodeStr(op->getOpcode()), {operand});
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(source)) {
    return node(ExprKind::Conditional, source, "",
                {expr(choice->getCond()), expr(choice->getTrueExpr()), expr(choice->getFalseExpr())});
  }
  if (const auto* size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(source)) {
    const bool is_pure = size->isArgumentType() || !size->getArgumentExpr()->HasSideEffects(ast_);
    return size->getKind() == clang::UETT_SizeOf && is_pure ? size_of(size->getTypeOfArgument()) : nullptr;
  }
  if (const auto* cast = dyn_cast<clang::CStyleCastExpr>(source)) {
    return node(ExprKind::Cast, source, "", {expr(cast->getSubExpr())});
  }
  const auto* element = dyn_cast<clang::ArraySubscriptExpr>(source);
  if (!element || !element->getBase()->getType()->isPointerType()) return {};
  return node(ExprKind::Index, source, "", {expr(element->getBase()), expr(element->getIdx())});
}

/// The product of the extents and the element's size; null if an extent's text no longer stands for it.
Expr Translator::size_of(clang::QualType source) {
  const Type size = type(ast_.getSizeType());
  if (source->isConstantSizeType()) {
    return make_expr({.kind = ExprKind::Integer,
                      .type = size,
                      .text = "sizeof(" + declaration_to_c(type(source), "") + ")",
                      .value = ast_.getTypeSizeInChars(source).getQuantity()});
  }
  const auto* array = ast_.getAsVariableArrayType(source);
  const clang::Expr* extent = array ? array->getSizeExpr() : nullptr;
  const Expr element = extent && keeps_its_value(extent) ? size_of(array->getElementType()) : nullptr;
  return element ? binary("*", element, convert(size, expr(extent))) : nullptr;
}

Expr Translator::member(const clang::MemberExpr* source) {
  Expr record = expr(source->getBase());
  if (source->isArrow()) {
    record = make_expr({.kind = ExprKind::Unary,
                        .type = type(source->getBase()->getType()->getPointeeType()),
                        .text = "*",
                        .operands = {record},
                        .location = record->location});
  }
  ExprNode result = *node(ExprKind::Member, source, source->getMemberDecl()->getName(), {record});
  if (source->refersToBitField()) {
    TypeNode bits = *result.type;
    bits.kind = TypeKind::Other;
    result.type = std::make_shared<const TypeNode>(std::move(bits));
  }
  return make_expr(std::move(result));
}

Expr Translator::call(const clang::CallExpr* source) {
  const clang::FunctionDecl* function = source->getDirectCallee();
  if (!function) return opaque(source);
  if (function->getName() == "__builtin_expect" && constant_value(source->getArg(1), ast_)) {
    return with_explicit_conversion(expr(source->getArg(0)));
  }
  ExprNode result = {.kind = ExprKind::Call, .type = type(source->getType()), .callee = callee(function)};
  if (may_store_count(source)) result.callee = callee_with(result.callee->name, Effects::Unknown, true);
  for (const clang::Expr* argument : source->arguments()) result.operands.push_back(expr(argument));
  return make_expr(std::move(result));
}

std::shared_ptr<const Callee> Translator::callee(const clang::FunctionDecl* function) {
  function = function->getCanonicalDecl();
  if (const auto known = callees_.find(function); known != callees_.end()) return known->second;
  llvm::StringRef name = function->getName();
  name.consume_front(kTypeGenericPrefix);
  Callee result = {reserve_names_in(name.str()), effects_of_function(function),
                   is_library_function(function)};
  // A recursive call gets this version, without a body, so that no cycle forms.
  callees_[function] = std::make_shared<const Callee>(result);
  const clang::FunctionDecl* definition = visible_definition(function);
  if (definition && result.effects <= Effects::Reads) fold_body(definition, result);
  return callees_[function] = std::make_shared<const Callee>(std::move(result));
}

void Translator::fold_body(const clang::FunctionDecl* definition, Callee& callee) {
  const auto is_plain = [](const clang::FunctionDecl* declaration) {
    return declaration->hasWrittenPrototype() && !declaration->isVariadic();
  };
  const auto is_unfit = [&](const clang::Stmt* part) {
    const auto* value = dyn_cast<clang::Expr>(part);
    if (value && value->getType()->isVariablyModifiedType()) return true;
    const auto* cast = dyn_cast<clang::CastExpr>(part);
    if (cast && cast->getCastKind() == clang::CK_BitCast) return true;
    if (const auto* field = dyn_cast<clang::MemberExpr>(part)) {
      return !unit_.is_before(field->getMemberDecl()->getLocation(), site_.function->getBeginLoc());
    }
    const auto* name = dyn_cast<clang::DeclRefExpr>(part);
    if (!name || isa<clang::EnumConstantDecl>(name->getDecl())) return isa<clang::PredefinedExpr>(part);
    const clang::VarDecl* variable = named_variable(part);
    if (variable && variable->hasLocalStorage()) return false;
    return name->getDecl()->getCanonicalDecl() == definition->getCanonicalDecl() ||
           !can_name(name->getDecl(), {}) || (variable && !variable->getType().isConstant(ast_));
  };
  const clang::Stmt* code = definition->getBody();
  if (!llvm::all_of(definition->redecls(), is_plain) || definition->getReturnType()->isVoidType()) return;
  const VariableUses uses(code);
  const auto is_addressed = [&](const clang::Stmt* part) {
    const clang::VarDecl* variable = named_variable(part);
    return variable && uses.is_addressed(variable);
  };
  if (find_node(code, is_addressed) || find_node(code, is_unfit)) return;

  const llvm::SaveAndRestore bindings(bindings_, Bindings{});
  try {
    const Expr body = folded({code}, type(definition->getReturnType()));
    if (!body || !is_plain_value(body)) return;
    callee.body = body;
    for (const clang::VarDecl* parameter : definition->parameters())
      callee.parameters.push_back(variable(parameter));
    folded_bodies_.push_back(code);
  } catch (const Refusal&) {
    // A body that is too deep for the tree is just not offered.
  }
}

Expr Translator::folded_after(const clang::Stmt* first, Statements rest, const Type& result) {
  const llvm::SaveAndRestore bindings(bindings_);
  if (first) rest.insert(rest.begin(), first);
  return folded(std::move(rest), result);
}

/// The value that the code returns, as one expression; null if it is not that simple.
Expr Translator::folded(Statements code, const Type& result) {
  while (!code.empty()) {
    const clang::Stmt* next = code.front();
    code.erase(code.begin());
    if (const auto* exit = dyn_cast<clang::ReturnStmt>(next)) {
      const Expr value = expr(exit->getRetValue());
      return value && is_small(value) ? as_value_of(result, value) : Expr{};
    }
    if (const auto* branch = dyn_cast<clang::IfStmt>(next)) {
      const Nesting nesting(expr_depth_, kMostExprDepth, "expressions", {});
      const Expr then = folded_after(branch->getThen(), code, result);
      const Expr otherwise = then ? folded_after(branch->getElse(), code, result) : Expr{};
      if (!otherwise) return {};
      const Expr value = conditional(expr(branch->getCond()), then, otherwise);
      return is_small(value) ? value : Expr{};
    }
    if (const auto* compound = dyn_cast<clang::CompoundStmt>(next)) {
      code.insert(code.begin(), compound->body_begin(), compound->body_end());
    } else if (!isa<clang::NullStmt>(next) && !bind_store(next) &&
               !bind_declarations(dyn_cast<clang::DeclStmt>(next))) {
      break;
    }
  }
  return {};
}

/// Lets each initial value stand for its variable. False unless all are scalars.
bool Translator::bind_declarations(const clang::DeclStmt* declarations) {
  return declarations && llvm::all_of(declarations->decls(), [&](const clang::Decl* declaration) {
           const auto* local = dyn_cast<clang::VarDecl>(declaration);
           if (!local || !local->hasLocalStorage() || !local->getType()->isScalarType()) return false;
           const Type declared = type(local->getType().getUnqualifiedType());
           bindings_[local] = verbatim("0", declared, {});
           if (!local->getInit()) return true;
           if (names(local->getInit(), local)) return false;
           const Expr value = expr(local->getInit());
           bindings_[local] = as_value_of(declared, value);
           return is_small(value) && !has_side_effects(value);
         });
}

/// Likewise for a statement that assigns to an integer variable of the function, as in `if (i < 0) i += n;`.
bool Translator::bind_store(const clang::Stmt* statement) {
  const auto* store = dyn_cast<clang::BinaryOperator>(statement);
  const clang::VarDecl* local =
      store && store->isAssignmentOp() ? named_variable(store->getLHS()->IgnoreParens()) : nullptr;
  if (!local || !local->hasLocalStorage() || local->getType().isVolatileQualified()) return false;
  const Type declared = type(local->getType().getUnqualifiedType());
  Expr value = expr(store->getRHS());
  if (!is_integer(declared) || !is_plain_value(value)) return false;
  if (store->isCompoundAssignmentOp()) {
    if (!same_type(declared, value->type) || declared->bytes < int_type()->bytes) return false;
    value = binary(store->getOpcodeStr().drop_back().str(), current(local), with_explicit_conversion(value));
  }
  bindings_[local] = as_value_of(declared, value);
  return is_small(value);
}

/// Without stores, `({ int a = x; ...; e; })` is just `e` with `x` for `a`.
Expr Translator::statement_expr(const clang::StmtExpr* source) {
  const clang::CompoundStmt* code = source->getSubStmt();
  const auto* last = llvm::dyn_cast_or_null<clang::Expr>(code->body_back());
  if (last && VariableUses(code).changes_nothing() && effects_of_construct(code) <= Effects::Reads) {
    const llvm::SaveAndRestore bindings(bindings_);
    const auto bind = [&](const clang::Stmt* part) {
      return bind_declarations(dyn_cast<clang::DeclStmt>(part));
    };
    if (llvm::all_of(llvm::drop_end(code->body()), bind)) {
      if (const Expr value = expr(last); is_small(value)) return value;
    }
  }
  return opaque(source);
}

Expr Translator::initialiser_list(const clang::InitListExpr* source) {
  if (source->getType()->isScalarType() && source->getNumInits() == 1) return expr(source->getInit(0));
  const auto is_designated = [](const clang::Stmt* part) {
    const auto* list = dyn_cast<clang::InitListExpr>(part);
    return list && has_designator(as_written(list));
  };
  if (has_designator(as_written(source)) || find_node(as_written(source), is_designated))
    return opaque(source);

  std::vector<Expr> operands;
  const std::function<std::string(const clang::Expr*)> text_of = [&](const clang::Expr* item) {
    const auto* list = dyn_cast<clang::InitListExpr>(item);
    if (!list) {
      operands.push_back(only_read(expr(item)));
      return "$" + std::to_string(operands.size() - 1);
    }
    std::vector<std::string> items;
    for (const clang::Expr* inner : as_written(list)->inits()) items.push_back(text_of(inner));
    return "{" + llvm::join(items, ", ") + "}";
  };
  const std::string text = text_of(source);
  return verbatim(text, type(source->getType()), operands);
}

Expr Translator::opaque(const clang::Stmt* source) {
  const VariableUses uses(source);
  std::vector<const clang::VarDecl*> outer;
  walk(source, [&](const clang::Stmt* part) {
    const clang::VarDecl* declaration = named_variable(part);
    if (declaration && !uses.declares(declaration) && !llvm::is_contained(outer, declaration)) {
      outer.push_back(declaration);
    }
  });
  const auto* value = dyn_cast<clang::Expr>(source);
  std::string text = llvm::StringRef(made_portable(printed_with_holes(source, outer, ast_))).trim().str();
  if (value) text = on_one_line(text);
  if (isa<clang::AbstractConditionalOperator, clang::BinaryOperator>(source)) text = "(" + text + ")";

  ExprNode result = {.kind = ExprKind::Verbatim,
                     .type = value ? type(value->getType()) : void_type(),
                     .text = reserve_names_in(text),
                     .callee = callee_with("", effects_of_construct(source)),
                     .location = unit_.locate(source->getSourceRange())};
  for (const clang::VarDecl* declaration : outer) {
    ExprNode operand = *current(declaration);
    operand.location = result.location;
    const bool is_read = !uses.may_change(declaration) && !uses.is_addressed(declaration);
    result.operands.push_back(is_read ? only_read(make_expr(operand)) : make_expr(operand));
  }
  return make_expr(std::move(result));
}

}  // namespace floe::front
