#include "codegen/cuda/dialect.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

#include "ast/build.h"
#include "ast/print.h"
#include "ast/rewrite.h"
#include "codegen/names.h"

namespace floe::cuda {
namespace {

/// C++'s own keywords, and the names and macros of its headers that a C program may use for a variable.
constexpr const char* kTakenNames =
    "alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class co_await "
    "co_return "
    "co_yield compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit "
    "export "
    "false friend mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected "
    "public "
    "reinterpret_cast requires static_assert static_cast template this thread_local throw true try typeid "
    "typename using virtual wchar_t xor xor_eq std blockDim blockIdx gridDim threadIdx warpSize dim3 Index "
    "origin "
    "turn stream cells device status int64_t uint64_t errno stdin stdout stderr linux unix EOF NAN NULL "
    "INFINITY "
    "BUFSIZ M_E M_PI";

/// The functions that CUDA has, each also with an f. The first give the correctly rounded result.
constexpr const char* kExactFunctions =
    "abs labs llabs ceil copysign fabs fdim floor fma fmax fmin fmod ilogb isfinite isinf isnan ldexp llrint "
    "llround "
    "logb lrint lround nearbyint nextafter remainder rint round scalbln scalbn signbit sqrt trunc huge_val "
    "inf nan";
constexpr const char* kInexactFunctions =
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 hypot j0 j1 jn log "
    "log10 log1p "
    "log2 pow sin sinh tan tanh tgamma y0 y1 yn";

bool is_among(const char* functions, llvm::StringRef name) {
  name.consume_front("__builtin_");
  return llvm::any_of(llvm::split(functions, ' '),
                      [&](llvm::StringRef known) { return name == known || name == known.str() + "f"; });
}

[[noreturn]] void refuse_on_device(const std::string& what, const Location& location) {
  throw Refusal(what + " cannot be used on a GPU", location);
}

bool has_text(const Expr& expr) {
  return expr->kind == ExprKind::Integer || expr->kind == ExprKind::Constant;
}

/// CUDA has the library's functions under their plain names, but gcc's built-in ones only in part.
Expr library_call(const Expr& call) {
  static const std::map<std::string, std::string> kOwnNames{
      {"popcount", "__popc"}, {"popcountl", "__popcll"}, {"popcountll", "__popcll"}, {"clz", "__clz"},
      {"clzl", "__clzll"},    {"clzll", "__clzll"},      {"ffs", "__ffs"},           {"isinf_sign", "isinf"}};
  Callee callee = *call->callee;
  llvm::StringRef plain = callee.name;
  plain.consume_front("__builtin_");
  if (plain == "expect") return cast_to(call->type, call->operands[0]);
  const bool is_constant = call->operands.empty() || plain.starts_with("nan");
  if (is_constant) return call;
  if (!kOwnNames.contains(plain.str()) && !is_exact_function(callee.name) &&
      !is_among(kInexactFunctions, plain))
    refuse_on_device(callee.name, call->location);
  callee.name = kOwnNames.contains(plain.str()) ? kOwnNames.at(plain.str()) : plain.str();
  ExprNode node = *call;
  node.callee = std::make_shared<const Callee>(std::move(callee));
  for (Expr& argument : node.operands) argument = cast_to(argument->type, argument);
  return make_expr(std::move(node));
}

/// C++ has no compound literals. Stores the item at the start of `rest`, which is of the literal's text; or
/// zeros where its list has ended.
Stmt by_elements(const Expr& target, const Expr& literal, llvm::StringRef& rest) {
  const Type& type = target->type;
  const bool has_ended = rest.starts_with("}");
  std::size_t operand = 0;
  if (type->kind != TypeKind::Array && has_ended) return evaluate(assign("=", target, integer(0)));
  if (type->kind != TypeKind::Array && rest.consume_front("$") && !rest.consumeInteger(10, operand))
    return evaluate(assign("=", target, literal->operands[operand]));
  if (type->kind != TypeKind::Array || type->bytes == 0 || !(has_ended || rest.consume_front("{")))
    refuse_on_device("an initialiser without braces for each row, or with designators,", literal->location);
  std::vector<Stmt> stores;
  for (int k = 0; k < type->extent->value; ++k) {
    stores.push_back(by_elements(subscript(target, integer(k)), literal, rest));
    rest.consume_front(", ");
  }
  if (!has_ended) rest.consume_front("}");
  return block(stores);
}

Expr resolved(const Expr& expr) {
  return rewrite(expr, [](const Expr& part) {
    if (part->type->is_volatile) refuse_on_device("the volatile " + to_c(part), part->location);
    if (part->kind == ExprKind::Verbatim && part->location.file) refuse_on_device(to_c(part), part->location);
    if (is_store(part) && part->kind != ExprKind::Assign && part->type->kind == TypeKind::Bool)
      refuse_on_device(part->text + " on a bool", part->location);
    if (part->kind != ExprKind::Call || part->callee->helper) return part;
    if (part->callee->is_library && part->callee->effects == Effects::None) return library_call(part);
    const Expr body = inlined(part);
    if (body) return resolved(body);
    Refusal refusal(part->callee->name + " cannot be called on a GPU", part->location);
    refusal.help = "Floe takes along the mathematical library, and functions that just return an expression";
    throw Refusal(refusal);
  });
}

}  // namespace

bool is_exact_function(const std::string& name) { return is_among(kExactFunctions, name); }

Type cuda_type(const Type& type, const Location& location) {
  if (type == index_type() || type->kind == TypeKind::Void || type->helper) return type;
  TypeNode node = *type;
  if (type->element && type->kind != TypeKind::Vector) {
    node.element = cuda_type(type->element, location);
  } else if (type->kind == TypeKind::Bool) {
    node.name = "bool";
  } else if (is_integer(type) && type->bytes <= 8) {
    node.name = type->bytes < 8   ? integer_type(type->bytes, type->is_signed)->name
                : type->is_signed ? "int64_t"
                                  : "uint64_t";
  } else if (type->kind == TypeKind::Floating && (type->bytes == 4 || type->bytes == 8)) {
    node.name = type->bytes == 4 ? "float" : "double";
  } else {
    refuse_on_device("a value of type " + declaration_to_c(type, ""), location);
  }
  node.is_restrict = false;
  return std::make_shared<const TypeNode>(std::move(node));
}

Stmt with_calls_resolved(const Stmt& code) {
  const Stmt spelt = rewrite_stmts(code, [](const Stmt& stmt) {
    const Expr& store = stmt->value;
    if (stmt->kind != StmtKind::Expression || store->kind != ExprKind::Assign ||
        store->type->kind != TypeKind::Array)
      return stmt;
    llvm::StringRef list =
        llvm::StringRef(store->operands[1]->text).drop_until([](char letter) { return letter == '{'; });
    return by_elements(store->operands[0], store->operands[1], list);
  });
  return map_exprs(block({spelt}), resolved);
}

bool is_named_constant(const Expr& expr, const Region& region) {
  if (!has_text(expr) || expr->text.empty() || !expr->location.file || !is_arithmetic(expr->type))
    return false;
  const bool is_literal = llvm::isDigit(expr->text[0]) || expr->text[0] == '.';
  return !is_literal && !std::ranges::contains(region.macros, expr->text, &MacroConstant::name);
}

Stmt with_cuda_types(const Stmt& code) {
  Substitution retyped;
  const Stmt declared = rewrite_stmts(code, [&](const Stmt& stmt) {
    if (stmt->kind != StmtKind::Declare) return stmt;
    const Variable& old = stmt->variable;
    // Of the variables that are declared here, only a constant that Floe has named holds an index.
    const bool is_index = old->type->is_const && !old->location.file && old->type->name == index_type()->name;
    if (!retyped.contains(old))
      retyped[old] =
          reference(is_index ? old : make_variable(old->name, cuda_type(old->type, old->location)));
    StmtNode node = *stmt;
    node.variable = retyped[old]->variable;
    return make_stmt(std::move(node));
  });
  return map_exprs(substitute(declared, retyped), [](const Expr& expr) {
    return rewrite(expr, [](const Expr& part) {
      if (!is_arithmetic(part->type) && part->type->kind != TypeKind::Other && part->kind != ExprKind::Cast)
        return part;
      ExprNode node = *part;
      node.type = part->variable ? part->variable->type : cuda_type(part->type, part->location);
      if (part->kind == ExprKind::Integer && !part->text.empty() && !llvm::isDigit(part->text[0]))
        node.text.clear();
      return make_expr(std::move(node));
    });
  });
}

Stmt with_cuda_names(const Stmt& code) {
  std::set<std::string> taken;
  for (const llvm::StringRef name : llvm::split(kTakenNames, ' ')) taken.insert(name.str());
  visit_exprs(code, [&](const Expr& expr) {
    if (expr->callee) taken.insert(expr->callee->name);
  });
  return with_distinct_names(code, taken, {});
}

}  // namespace floe::cuda
