#include "codegen/lower/simd.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/lower/macros.h"

namespace floe::lower {
namespace {

bool is_floating(const Type& type) { return type->kind == TypeKind::Floating; }

/// The type without its typedef name and its qualifiers.
Type plain(const Type& element) {
  if (!is_floating(element)) return integer_type(element->bytes, element->is_signed);
  return std::make_shared<const TypeNode>(TypeNode{.kind = TypeKind::Floating,
                                                   .name = element->bytes == 4 ? "float" : "double",
                                                   .bytes = element->bytes,
                                                   .is_signed = true});
}

Expr mask_for(const Type& vector, const Expr& mask) { return converted(mask_type(vector)->element, mask); }

/// One bit for each lane of a 64-byte mask.
std::string mask_bits(const Type& type, const std::string& mask) {
  return fmt::format("__builtin_ia32_cvt{}2mask512({}({}))", type->element->bytes == 8 ? 'q' : 'd',
                     native_integers(type), mask);
}

HelperPointer any_macro(const Type& mask) {
  std::vector<Variant> variants;
  if (mask->bytes == 16 || mask->bytes == 32)
    variants.push_back(
        {mask->bytes == 16 ? "defined __SSE2__" : "defined __AVX2__",
         fmt::format("(__builtin_ia32_pmovmskb{}({}(m)) != 0)", 8 * mask->bytes, native("char", mask))});
  if (mask->bytes == kWidestVectorBytes && mask->element->bytes >= 4)
    variants.push_back({"defined __AVX512DQ__", "(" + mask_bits(mask, "m") + " != 0)"});
  variants.push_back({"", statements({"const {V} floe_bits = (m);", "{E} floe_seen = 0;",
                                      each_lane("floe_seen |= floe_bits[floe_l];"), "floe_seen != 0;"})});
  return macro("any", mask, "m", variants);
}

/// The x86 instruction that loads or stores the lanes of `floe_m` at `p`, if there is one.
std::vector<Variant> masked_move(const Type& type, bool is_store) {
  if (type->element->bytes < 4 || type->bytes < 16 || type->bytes > kWidestVectorBytes) return {};
  const bool is_wide = type->element->bytes == 8;
  const char* verb = is_store ? "store" : "load";
  const std::string integers = native_integers(type);
  if (type->bytes == kWidestVectorBytes)
    return {{"defined __AVX512DQ__",
             fmt::format("__builtin_ia32_{}dqu{}i512_mask((void *)(p), {}floe_v, {})", verb,
                         is_wide ? 'd' : 's', integers, mask_bits(type, "floe_m"))}};
  return {{"defined __AVX2__", fmt::format("__builtin_ia32_mask{}{}{}((void *)(p), {}floe_m{})", verb,
                                           is_wide ? 'q' : 'd', type->bytes == 32 ? "256" : "", integers,
                                           is_store ? ", " + integers + "floe_v" : "")}};
}

HelperPointer sqrt_macro(const Type& type) {
  const bool is_double = type->element->bytes == 8;
  const std::string builtin = std::string("({V})__builtin_ia32_sqrtp") + (is_double ? "d" : "s");
  std::vector<Variant> variants;
  if (type->bytes == 16) variants.push_back({"defined __SSE2__", "(" + builtin + "(v))"});
  if (type->bytes == 32) variants.push_back({"defined __AVX__", "(" + builtin + "256(v))"});
  if (type->bytes == kWidestVectorBytes) {
    // The last argument asks for the current rounding mode.
    variants.push_back({"defined __AVX512F__ && defined __clang__", "(" + builtin + "512(v, 4))"});
    variants.push_back({"defined __AVX512F__", "(" + builtin + "512_mask(v, ({V}){{0}}, -1, 4))"});
  }
  const std::string root = is_double ? "__builtin_sqrt" : "__builtin_sqrtf";
  variants.push_back(
      {"", statements({"{V} floe_r = (v);", each_lane("floe_r[floe_l] = " + root + "(floe_r[floe_l]);"),
                       "floe_r;"})});
  return macro("sqrt", type, "v", variants);
}

HelperPointer select_macro(const Type& type) {
  std::vector<Variant> variants{{"", "(({V})((({M})(a) & (m)) | (({M})(b) & ~(m))))"}};
  // gcc finds the blend only where it has seen the comparison that made the mask.
  if (is_floating(type->element) && type->bytes == 32)
    variants.insert(variants.begin(), {"defined __AVX__ && !defined __AVX512VL__",
                                       fmt::format("(({{V}})__builtin_ia32_blendvp{}256(b, a, ({{V}})(m)))",
                                                   type->element->bytes == 8 ? 'd' : 's')});
  return macro("select", type, "m, a, b", variants);
}

/// A NaN loses to a number, and a tie goes to the second argument, as in glibc.
HelperPointer extremum_macro(const std::string& operation, const Type& type) {
  const HelperPointer select = select_macro(type);
  const std::string choice = fmt::format("{}((floe_a {} floe_b) | (floe_b != floe_b), floe_a, floe_b);",
                                         select->name, operation == "fmin" ? '<' : '>');
  return macro(operation, type, "a, b", {{"", statements({"const {V} floe_a = (a), floe_b = (b);", choice})}},
               {select});
}

HelperPointer math_macro(const std::string& operation, const Type& type) {
  if (operation == "sqrt") return sqrt_macro(type);
  if (operation == "fabs")
    return macro(operation, type, "v", {{"", "(({V})(({M})(v) & ~({M})-({V}){{0}}))"}});
  if (operation != "abs") return extremum_macro(operation, type);
  const Type wrapping = vector_of(integer_type(type->element->bytes, false), lanes_of(type));
  const HelperPointer select = select_macro(type);
  const std::string choice =
      fmt::format("{}(floe_a < 0, -({})floe_a, floe_a);", select->name, wrapping->name);
  return macro(operation, type, "v", {{"", statements({"const {V} floe_a = (v);", choice})}},
               {select, wrapping->helper});
}

const std::map<std::string, std::string> kMath{{"sqrt", "sqrt"},  {"sqrtf", "sqrt"}, {"fabs", "fabs"},
                                               {"fabsf", "fabs"}, {"fmin", "fmin"},  {"fminf", "fmin"},
                                               {"fmax", "fmax"},  {"fmaxf", "fmax"}, {"abs", "abs"},
                                               {"labs", "abs"},   {"llabs", "abs"}};

}  // namespace

bool is_lane_type(const Type& type) {
  if (type->is_volatile || type->bytes > 8) return false;
  return is_integer(type) || (is_floating(type) && type->bytes >= 4);
}

Type vector_of(const Type& element, int lanes) {
  const Type lane = plain(element);
  const std::string name = fmt::format("{}{}x{}", kHelperPrefix, tag(lane), lanes);
  const std::string definition =
      fmt::format("typedef {} {} __attribute__((vector_size({}), aligned({}), may_alias));", lane->name, name,
                  lanes * lane->bytes, lane->bytes);
  return std::make_shared<const TypeNode>(
      TypeNode{.kind = TypeKind::Vector,
               .name = name,
               .bytes = lanes * lane->bytes,
               .element = lane,
               .extent = integer(lanes),
               .helper = std::make_shared<const Helper>(Helper{name, definition})});
}

bool is_vector(const Expr& expr) { return expr->type->kind == TypeKind::Vector; }

Expr vector_literal(const Type& type, std::vector<Expr> elements) {
  // The commas of a bare compound literal would split the argument of another macro.
  return call_helper(macro("make", type, "...", {{"", "(({V}){{__VA_ARGS__}})"}}), type, std::move(elements));
}

Expr zero_initialiser(const Type& type) { return constant("{0}", type); }

Expr splat(const Type& type, const Expr& scalar) {
  // Adding zero would turn -0 into +0; subtracting it changes nothing.
  const HelperPointer helper = macro("splat", type, "x", {{"", "(({E})(x) - ({V}){{0}})"}});
  const bool is_implied = scalar->kind == ExprKind::Convert && !same_type(scalar->type, type->element);
  return call_helper(helper, type, {is_implied ? scalar_operand(scalar->type, scalar) : scalar});
}

Expr scalar_operand(const Type& element, const Expr& scalar) {
  const Expr bare = unconverted(scalar);
  // Both compilers accept a literal that every type of lane holds exactly, unless it has an enumeration's
  // type.
  const std::int64_t largest = std::min(element->bytes, scalar->type->bytes) < 4 ? INT8_MAX : 1 << 24;
  const bool keeps_value = !contains(scalar, [](const Expr& part) { return !is_lane_type(part->type); });
  if (bare->kind == ExprKind::Integer && 0 <= bare->value && bare->value <= largest && keeps_value &&
      bare->type->name == plain(bare->type)->name)
    return bare;
  // To clang, `long long` is not the `long` of the lanes.
  const auto may_be_long_long = [](const Expr& part) {
    return is_integer(part->type) && part->type->bytes == 8 && part->type->name != plain(part->type)->name;
  };
  if (is_integer(element) && element->bytes == 8 && contains(scalar, may_be_long_long)) {
    const Expr value =
        scalar->kind == ExprKind::Convert && same_type(element, scalar->type) ? scalar->operands[0] : scalar;
    if (value->kind != ExprKind::Convert)
      return make_expr({.kind = ExprKind::Cast, .type = plain(element), .operands = {value}});
  }
  if (scalar->kind != ExprKind::Convert) return cast(element, scalar);
  const Expr spelt = make_expr({.kind = ExprKind::Cast, .type = scalar->type, .operands = scalar->operands});
  return cast(element, spelt);
}

Expr vector_at(const Type& type, const Expr& cell) {
  return unary("*", cast(pointer_to(type), unary("&", cell)));
}

bool is_vector_in_memory(const Expr& expr) {
  return is_vector(expr) && expr->kind == ExprKind::Unary && expr->text == "*";
}

Expr first_cell(const Expr& expr) {
  const bool is_helper_load = expr->callee && expr->callee->helper && expr->callee->effects == Effects::Reads;
  if (!is_vector(expr) || !(is_helper_load || is_vector_in_memory(expr))) return nullptr;
  const Expr& given = expr->operands[0];
  const Expr& address = given->kind == ExprKind::Cast ? given->operands[0] : given;
  return address->kind == ExprKind::Unary && address->text == "&" ? address->operands[0] : nullptr;
}

Expr reversed(const Expr& vector) {
  std::vector<int> order;
  for (int lane = lanes_of(vector->type); lane-- > 0;) order.push_back(lane);
  const std::string body =
      fmt::format("__builtin_shufflevector(v, ({{V}}){{{{0}}}}, {})", fmt::join(order, ", "));
  return call_helper(macro("reverse", vector->type, "v", {{"", body}}), vector->type, {vector});
}

Expr converted(const Type& element, const Expr& vector) {
  const Type& from = vector->type->element;
  if (same_type(from, element)) return vector;
  const int lanes = lanes_of(vector->type);
  const Type type = vector_of(element, lanes);
  if (is_integer(from) && is_integer(element) && from->bytes == element->bytes) return cast(type, vector);
  // Scalar code, too, takes a floating value to a narrow integer by way of `int`.
  if (is_floating(from) && element->bytes < 4) return converted(element, converted(int_type(), vector));
  return call_helper(macro(tag(from) + "_to", type, "v", {{"", "__builtin_convertvector(v, {V})"}}), type,
                     {vector});
}

Expr compare(const std::string& op, const Expr& left, const Expr& right) {
  const Type type = mask_type(is_vector(left) ? left->type : right->type);
  return make_expr({.kind = ExprKind::Binary, .type = type, .text = op, .operands = {left, right}});
}

Expr combine_masks(const std::string& op, const Expr& left, const Expr& right) {
  return binary(op, left, mask_for(left->type, right));
}

Expr select(const Expr& mask, const Expr& then, const Expr& otherwise) {
  return call_helper(select_macro(then->type), then->type, {mask_for(then->type, mask), then, otherwise});
}

Expr all_lanes(const Expr& mask) {
  return unary("!", call_helper(any_macro(mask->type), int_type(), {unary("~", mask)}));
}

Expr masked_load(const Type& type, const Expr& mask, const Expr& address, bool is_eager) {
  const HelperPointer any = any_macro(mask_type(type));
  const auto around = [&](const std::string& load) {
    return statements({"const {M} floe_m = (m);", "{V} floe_v = {{0}};", load, "floe_v;"});
  };
  std::vector<Variant> variants = masked_move(type, false);
  for (Variant& variant : variants)
    variant.body =
        around((is_eager ? "" : "if (" + any->name + "(floe_m)) ") + "floe_v = ({V})" + variant.body + ";");
  variants.push_back({"", around("if (!" + any->name + "(~floe_m)) floe_v = *(const {V} *)(p); \\\n  else " +
                                 each_lane("if (floe_m[floe_l]) floe_v[floe_l] = (p)[floe_l];"))});
  return call_helper(macro(is_eager ? "load_lanes" : "load_if", type, "m, p", variants, {any}), type,
                     {mask_for(type, mask), address}, Effects::Reads);
}

Expr masked_store(const Expr& mask, const Expr& address, const Expr& value) {
  const Type& type = value->type;
  const HelperPointer any = any_macro(mask_type(type));
  const auto around = [&](const std::string& store) {
    return statements({"const {V} floe_v = (v);", "const {M} floe_m = (m);", store});
  };
  std::vector<Variant> variants = masked_move(type, true);
  for (Variant& variant : variants)
    variant.body = around("if (" + any->name + "(floe_m)) " + variant.body + ";");
  variants.push_back({"", around("if (!" + any->name + "(~floe_m)) *({V} *)(p) = floe_v; \\\n  else " +
                                 each_lane("if (floe_m[floe_l]) (p)[floe_l] = floe_v[floe_l];"))});
  return call_helper(macro("store_if", type, "m, p, v", variants, {any}), void_type(),
                     {mask_for(type, mask), address, value}, Effects::Unknown);
}

bool has_vector_math(const std::string& name) { return kMath.contains(name); }

Expr vector_math(const std::string& name, std::vector<Expr> arguments) {
  const Type type = arguments.front()->type;
  return call_helper(math_macro(kMath.at(name), type), type, std::move(arguments));
}

}  // namespace floe::lower
