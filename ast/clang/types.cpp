// The translation of types and variables, and the choice of names for them.
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/CharInfo.h>
#include <llvm/Support/SaveAndRestore.h>

#include "ast/build.h"
#include "ast/clang/constants.h"
#include "ast/clang/effects.h"
#include "ast/clang/translator.h"

namespace floe::front {
namespace {

using llvm::dyn_cast;
using llvm::isa;

TypeKind kind_of(clang::QualType type, std::int64_t bytes) {
  if (type->isVoidType()) return TypeKind::Void;
  if (type->isBooleanType()) return TypeKind::Bool;
  if (type->isRecordType()) return TypeKind::Record;
  if (type->isIntegerType() && !type->isBitIntType() && bytes <= 8) return TypeKind::Integer;
  const bool is_floating = type->isSpecificBuiltinType(clang::BuiltinType::Float) ||
                           type->isSpecificBuiltinType(clang::BuiltinType::Double);
  return is_floating ? TypeKind::Floating : TypeKind::Other;
}

Storage storage_of(const clang::VarDecl* variable) {
  if (isa<clang::ParmVarDecl>(variable)) return Storage::Parameter;
  if (variable->hasLocalStorage()) return Storage::Local;
  const bool is_per_thread = variable->getTLSKind() != clang::VarDecl::TLS_None ||
                             variable->getMostRecentDecl()->hasAttr<clang::OMPThreadPrivateDeclAttr>();
  return is_per_thread ? Storage::ThreadLocal : Storage::Static;
}

void add_declarations(const clang::DeclContext* scope,
                      std::multimap<std::string, const clang::NamedDecl*>& declarations) {
  for (const clang::Decl* declaration : scope->decls()) {
    const auto* named = dyn_cast<clang::NamedDecl>(declaration);
    if (named && !isa<clang::FieldDecl>(named)) declarations.emplace(named->getNameAsString(), named);
    if (const auto* inner = dyn_cast<clang::DeclContext>(declaration)) add_declarations(inner, declarations);
  }
}

}  // namespace

Translator::Translator(const Unit& unit, const VariableUses& uses, const RegionSite& site)
    : unit_(unit), ast_(unit.ast()), uses_(uses), site_(site) {
  add_declarations(site.function, locals_);
}

Translator::Nesting::Nesting(int& depth, int limit, const char* what, const Location& location)
    : depth_(depth) {
  if (depth >= limit) {
    throw Refusal(std::string(what) + " nest more than " + std::to_string(limit) + " deep here", location);
  }
  depth_++;
}

bool Translator::is_in_region(clang::SourceLocation place) const {
  const auto span = unit_.span_of(place);
  return span && site_.span.contains(*span);
}

bool Translator::can_name(const clang::NamedDecl* declaration, clang::SourceLocation use) const {
  if (is_in_region(use) || declaration->isImplicit()) return true;
  const clang::Decl* first = declaration->getCanonicalDecl();
  return !first->getParentFunctionOrMethod(true) && !locals_.contains(declaration->getNameAsString()) &&
         unit_.is_before(first->getLocation(), site_.function->getBeginLoc());
}

std::string Translator::reserve_names_in(std::string text) {
  const auto is_part = [](char c) { return clang::isAsciiIdentifierContinue(c) || !clang::isASCII(c); };
  for (llvm::StringRef rest = text; !rest.empty();) {
    rest = rest.drop_until(is_part);
    const llvm::StringRef word = rest.take_while(is_part);
    if (!word.empty() && !clang::isDigit(word.front())) free_names_.emplace(word);
    rest = rest.drop_front(word.size());
  }
  return text;
}

Type Translator::type(clang::QualType source) {
  if (const auto known = types_.find(source.getAsOpaquePtr()); known != types_.end()) return known->second;
  TypeNode node = unqualified_type(source);
  if (node.kind != TypeKind::Array) {
    node.is_const = source.isConstQualified();
    node.is_volatile = source.isVolatileQualified() || source->isAtomicType();
    node.is_restrict = source.isRestrictQualified();
  }
  Type result = std::make_shared<const TypeNode>(std::move(node));
  // Inside a record, the type may lead to that record, whose fields are still missing.
  if (open_records_ == 0) types_.emplace(source.getAsOpaquePtr(), result);
  return result;
}

TypeNode Translator::unqualified_type(clang::QualType source) {
  const bool has_size = !source->isIncompleteType() && source->isConstantSizeType() &&
                        !source->isFunctionType() && !source->isPlaceholderType();
  const std::int64_t bytes = has_size ? ast_.getTypeSizeInChars(source).getQuantity() : 0;
  if (ast_.hasSameUnqualifiedType(source, ast_.getBuiltinVaListType()) && source->isArrayType()) {
    return {.name = "__builtin_va_list", .bytes = bytes};
  }
  if (const auto* alias = source->getAs<clang::TypedefType>(); alias && source->isVariablyModifiedType()) {
    describe_through(source, "(*(" + alias->getDecl()->getNameAsString() + " *)0)");
  }
  if (const clang::ArrayType* array = ast_.getAsArrayType(source)) {
    TypeNode node = array_type(array);
    node.bytes = bytes;
    return node;
  }
  if (source->isPointerType()) {
    return {.kind = TypeKind::Pointer, .bytes = bytes, .element = type(source->getPointeeType())};
  }
  TypeNode node = {
      .kind = kind_of(source, bytes), .name = reserve_names_in(type_name(source)), .bytes = bytes};
  node.is_signed = source->isSignedIntegerOrEnumerationType() || source->isRealFloatingType();
  node.is_union = source->isUnionType();
  if (const clang::RecordDecl* record = source->getAsRecordDecl()) node.fields = fields_of(record, node.name);
  return node;
}

TypeNode Translator::array_type(const clang::ArrayType* array) {
  TypeNode node = {.kind = TypeKind::Array, .element = type(array->getElementType())};
  if (const auto* fixed = dyn_cast<clang::ConstantArrayType>(array))
    node.extent = integer(fixed->getZExtSize());
  const auto* varying = dyn_cast<clang::VariableArrayType>(array);
  if (!varying || !varying->getSizeExpr()) return node;
  const auto described = descriptions_.find(varying->getSizeExpr());
  node.extent = described == descriptions_.end()
                    ? expr(varying->getSizeExpr())
                    : verbatim(reserve_names_in(described->second), index_type(), {});
  return node;
}

std::string Translator::type_name(clang::QualType source) {
  for (const auto* alias = source->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    const clang::TypedefNameDecl* declaration = alias->getDecl();
    const bool is_plain = !alias->desugar().getCanonicalType().hasQualifiers() && !declaration->isImplicit();
    if (is_plain && can_name(declaration, {})) return declaration->getNameAsString();
  }
  const clang::QualType canonical = source.getCanonicalType().getUnqualifiedType();
  if (const auto* list = canonical->getAs<clang::EnumType>()) {
    const clang::EnumDecl* declaration = list->getDecl()->getDefinitionOrSelf();
    const bool is_named = declaration->getIdentifier() && can_name(declaration, {});
    if (!is_named && declaration->isComplete()) return type_name(declaration->getIntegerType());
  }
  const auto described = descriptions_.find(canonical->getAsRecordDecl());
  if (described != descriptions_.end()) return described->second;
  const std::string name = canonical.getAsString(ast_.getPrintingPolicy());
  return canonical->isFunctionType() ? "__typeof__(" + name + ")" : name;
}

std::vector<Field> Translator::fields_of(const clang::RecordDecl* record, const std::string& name) {
  if (const auto [known, is_new] = fields_.try_emplace(record); !is_new) return known->second;
  const llvm::SaveAndRestore open(open_records_, open_records_ + 1);
  std::vector<Field> fields;
  for (const clang::FieldDecl* field : record->fields()) {
    if (field->getIdentifier())
      describe_through(field->getType(), "((" + name + " *)0)->" + field->getName().str());
    fields.push_back({field->getNameAsString(), type(field->getType()), field->isBitField()});
  }
  return fields_[record] = fields;
}

/// An extent is evaluated once, at the declaration, so its text stands for it only while that gives the same.
bool Translator::keeps_its_value(const clang::Expr* extent) const {
  const auto is_later = [&](clang::SourceLocation store) {
    return !unit_.is_before(store, extent->getBeginLoc());
  };
  const auto may_differ = [&](const clang::Stmt* node) {
    const clang::VarDecl* variable = named_variable(node);
    if (!variable) return false;
    const auto [first, last] = locals_.equal_range(variable->getNameAsString());
    const bool is_hidden = std::any_of(first, last, [&](const auto& local) {
      return local.second != variable && is_later(local.second->getLocation()) &&
             unit_.is_before(local.second->getLocation(), unit_.at(site_.span.begin));
    });
    if (is_hidden || variable->getType().isConstQualified()) return is_hidden;
    return !variable->hasLocalStorage() || uses_.is_addressed(variable) ||
           uses_.is_stored(variable, is_later);
  };
  return effects_of_construct(extent) == Effects::None && VariableUses(extent).changes_nothing() &&
         !find_node(extent, may_differ);
}

/// Finds spellings for the parts of a type that have none of their own, given an lvalue of that type.
void Translator::describe_through(clang::QualType source, const std::string& lvalue) {
  if (const clang::RecordDecl* record = source->getAsRecordDecl()) {
    if (!record->hasNameForLinkage()) descriptions_.emplace(record, "__typeof__(" + lvalue + ")");
  } else if (source->isPointerType()) {
    describe_through(source->getPointeeType(), lvalue + "[0]");
  } else if (const clang::ArrayType* array = ast_.getAsArrayType(source)) {
    const auto* varying = dyn_cast<clang::VariableArrayType>(array);
    const clang::Expr* extent = varying ? varying->getSizeExpr() : nullptr;
    if (extent && !is_in_region(extent->getBeginLoc()) && !keeps_its_value(extent)) {
      // A row of no elements leaves nothing to divide by.
      const std::string element = "sizeof(" + lvalue + "[0])";
      const bool may_be_empty = !array->getElementType()->isConstantSizeType();
      const std::string divisor = may_be_empty ? "(" + element + " ? " + element + " : 1)" : element;
      descriptions_.emplace(extent, "(long)(sizeof(" + lvalue + ") / " + divisor + ")");
    }
    describe_through(array->getElementType(), lvalue + "[0]");
  }
}

Type Translator::declared_type(const clang::VarDecl* declaration) {
  const clang::QualType source = declaration->getMostRecentDecl()->getType();
  describe_through(source, declaration->getNameAsString());
  const auto* parameter = dyn_cast<clang::ParmVarDecl>(declaration);
  const clang::ArrayType* array = parameter ? ast_.getAsArrayType(parameter->getOriginalType()) : nullptr;
  const auto* varying = llvm::dyn_cast_or_null<clang::VariableArrayType>(array);
  if (!array || (varying && !keeps_its_value(varying->getSizeExpr()))) return type(source);
  TypeNode pointer = *type(source);
  pointer.extent = array_type(array).extent;
  pointer.has_static_extent =
      array->getSizeModifier() == clang::ArraySizeModifier::Static && !uses_.may_change(declaration);
  return std::make_shared<const TypeNode>(std::move(pointer));
}

/// The region's own variables and the function's constant integers. Those that are static are constants,
/// which any number of copies can stand for.
bool Translator::counts_as_local(const clang::VarDecl* declaration) const {
  const clang::QualType source = declaration->getType();
  return is_in_region(declaration->getLocation()) ||
         (declaration->isStaticLocal() && site_.function->Encloses(declaration->getDeclContext()) &&
          source.isConstQualified() && source->isIntegerType());
}

Variable Translator::variable(const clang::VarDecl* declaration) {
  declaration = declaration->getCanonicalDecl();
  if (const auto known = variable_of_.find(declaration); known != variable_of_.end()) return known->second;
  const bool is_own = is_in_region(declaration->getLocation());
  // C23 lets a definition leave a parameter without a name, but the harness must pass one.
  const std::string name = declaration->getIdentifier()
                               ? declaration->getNameAsString()
                               : "floe_unnamed" + std::to_string(variable_of_.size());
  const Variable result = std::make_shared<const VariableNode>(
      VariableNode{.name = name,
                   .type = declared_type(declaration),
                   .storage = counts_as_local(declaration) ? Storage::Local : storage_of(declaration),
                   .is_addressed = uses_.is_addressed(declaration) ||
                                   (!declaration->hasLocalStorage() && !declaration->isStaticLocal() &&
                                    declaration->isExternallyVisible()),
                   .location = unit_.locate(declaration->getLocation()),
                   .entries = table_entries(declaration)});
  variable_of_.emplace(declaration, result);
  const bool is_callees =
      declaration->hasLocalStorage() && !site_.function->Encloses(declaration->getDeclContext());
  if (is_callees) return result;
  variables_.emplace_back(declaration, result);
  if (!is_own) free_names_.insert(result->name);
  return result;
}

}  // namespace floe::front
