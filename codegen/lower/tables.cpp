#include "codegen/lower/tables.h"

#include <bit>

#include "ast/build.h"
#include "ast/index.h"
#include "codegen/lower/macros.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

/// The entries that exist whatever the subscripts are; 0 if that is not known.
std::int64_t sure_entries(const Expr& table) {
  const Type& type = table->type;
  // The last member of a record may be declared longer than it is allocated.
  const bool is_object = type->kind == TypeKind::Array && table->kind != ExprKind::Member;
  return type->extent && (is_object || type->has_static_extent) ? index_constant(type->extent).value_or(0)
                                                                : 0;
}

char size_letter(const Type& vector) { return vector->element->bytes == 8 ? 'q' : 'd'; }

/// The lanes of `a` and then `b` that the low bits of `i` name.
HelperPointer pick_macro(const Type& type) {
  const std::string integers = native_integers(type);
  return macro("pick", type, "i, a, b",
               {{"defined __clang__",
                 fmt::format("(({{V}})__builtin_ia32_vpermi2var{0}512( \\\n  {1}(a), {1}(i), {1}(b)))",
                             size_letter(type), integers)},
                {"", "__builtin_shuffle(a, b, ({M})(i))"}});
}

/// `b` in the lanes where `i` has the bit, and else `a`.
HelperPointer blend_macro(const Type& type) {
  const std::string integers = native_integers(type);
  return macro(
      "blend", type, "i, bit, a, b",
      {{"defined __clang__", "(({V})((({M})(b) & ((i & bit) != 0)) | (({M})(a) & ((i & bit) == 0))))"},
       {"", fmt::format("(({{V}})__builtin_ia32_blendm{0}_512_mask( \\\n  {1}(a), {1}(b), \\\n"
                        "  __builtin_ia32_ptestm{0}512({1}i, {1}(i * 0 + bit), -1)))",
                        size_letter(type), integers)}});
}

/// A binary tree over the table's vectors: each pair takes one permutation by the low bits of the index, and
/// each higher bit chooses between two halves.
class PermutationTree {
 public:
  PermutationTree(const Type& type, std::int64_t entries)
      : type_(type),
        lanes_(lanes_of(type)),
        entries_(entries),
        pick_(pick_macro(type)),
        blend_(blend_macro(type)) {}

  [[nodiscard]] std::vector<HelperPointer> needs() const { return {pick_, blend_}; }

  /// For the indices `floe_u` and the table `floe_p`.
  [[nodiscard]] std::string text() const {
    return choose(0, static_cast<std::int64_t>(
                         std::bit_ceil(static_cast<std::uint64_t>(std::max(entries_, 2 * lanes_)))));
  }

 private:
  [[nodiscard]] std::string choose(std::int64_t first, std::int64_t count) const {
    const std::int64_t half = count / 2;
    if (half == lanes_)
      return fmt::format(" \\\n    {}(floe_u, {}, {})", pick_->name, vector_from(first),
                         vector_from(first + half < entries_ ? first + half : first));
    if (first + half >= entries_) return choose(first, half);
    return fmt::format(" \\\n    {}(floe_u, {},{},{})", blend_->name, half, choose(first, half),
                       choose(first + half, half));
  }

  [[nodiscard]] std::string vector_from(std::int64_t first) const {
    if (first + lanes_ <= entries_) return fmt::format("*({{V}} *)(floe_p + {})", first);
    return fmt::format("({{V}})__builtin_ia32_loaddqu{}i512_mask((void *)(floe_p + {}), {}floe_u, {:#x})",
                       type_->element->bytes == 8 ? 'd' : 's', first, native_integers(type_),
                       (1 << (entries_ - first)) - 1);
  }

  Type type_;
  std::int64_t lanes_;
  std::int64_t entries_;
  HelperPointer pick_;
  HelperPointer blend_;
};

}  // namespace

/// Taking the indices out of the vector two at a time is faster than taking them singly, than passing them
/// through memory, and than the gather instruction of AVX2.
Expr gather(const Type& vector, const Expr& table, const Expr& indices) {
  const int lanes = lanes_of(vector);
  const Type pairs = vector_of(integer_type(8, true), lanes / 2);
  const auto lookups = [&](const std::string& type, const auto& index) {
    return statements({fmt::format("const {0} floe_i = ({0})(i);", type), "__auto_type floe_t = (t);",
                       "({V}){{" + list_of(lanes, [&](int lane) {
                         return (lane > 0 && lane % 4 == 0 ? "\\\n    floe_t[" : "floe_t[") + index(lane) +
                                "]";
                       }) + "}};"});
  };
  const auto half = [](int lane) {
    return lane % 2 == 0 ? fmt::format("(int)floe_i[{}]", lane / 2)
                         : fmt::format("floe_i[{}] >> 32", lane / 2);
  };
  const auto whole = [](int lane) { return fmt::format("floe_i[{}]", lane); };
  const HelperPointer helper =
      macro("gather", vector, "t, i",
            {{"__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__", lookups(pairs->name, half)},
             {"", lookups(indices->type->name, whole)}},
            {pairs->helper, indices->type->helper});
  return call_helper(helper, vector, {table, indices}, Effects::Reads);
}

/// With more vectors than lanes, the tree has more steps than there are entries to load singly.
/// Loads are what limits a sparse product, so one brings several indices, and shifts part them.
Expr gather_listed(const Type& vector, const Expr& table, const Expr& first) {
  const int lanes = lanes_of(vector);
  const Type index = integer_type(first->type->bytes, first->type->is_signed);
  const int per_word = std::min(lanes, static_cast<int>(8 / index->bytes));
  const std::string word = integer_type(per_word * index->bytes, false)->name;
  const auto lookups = [&](std::vector<std::string> lines, const auto& number) {
    lines.push_back("({V}){{" +
                    list_of(lanes,
                            [&](int lane) {
                              return (lane > 0 && lane % 2 == 0 ? "\\\n    floe_t[" : "floe_t[") +
                                     number(lane) + "]";
                            }) +
                    "}};");
    return statements(lines);
  };
  const std::string start = "__auto_type floe_t = (t);";
  const std::string words = fmt::format("{} floe_w[{}];", word, lanes / per_word);
  const auto part = [&](int lane) {
    return fmt::format("({})(floe_w[{}] >> {})", index->name, lane / per_word,
                       8 * index->bytes * (lane % per_word));
  };
  std::vector<std::string> loads{start, words};
  for (int k = 0; k < lanes / per_word; ++k)
    loads.push_back(fmt::format("__builtin_memcpy(floe_w + {}, (i) + {}, sizeof *floe_w);", k, k * per_word));
  const std::vector<Variant> variants{
      {"__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__", lookups(loads, part)},
      {"", lookups({start}, [](int lane) { return fmt::format("(i)[{}]", lane); })}};
  return call_helper(macro("gather_" + tag(index), vector, "t, i", variants), vector,
                     {table, unary("&", first)}, Effects::Reads);
}

Expr look_up(const Type& vector, const Expr& table, const Expr& indices) {
  const Expr singly = gather(vector, table, indices);
  const std::int64_t entries = sure_entries(table);
  const std::int64_t lanes = lanes_of(vector);
  if (vector->bytes != kWidestVectorBytes || vector->element->bytes < 4 || entries < 1 ||
      entries > lanes * lanes)
    return singly;
  const PermutationTree tree(vector, entries);
  const Type wrapping = vector_of(integer_type(vector->element->bytes, false), lanes_of(vector));
  const std::string& fallback = singly->callee->name;
  // An array that a parameter points into may go on in both directions.
  const std::string permuting =
      statements({fmt::format("const {} floe_j = (i);", indices->type->name),
                  fmt::format("const {0} floe_u = __builtin_convertvector(floe_j, {0});", wrapping->name),
                  "const {E} *const floe_p = (const {E} *)(t);", "{V} floe_r =" + tree.text() + ";",
                  fmt::format("if (__builtin_expect(__builtin_ia32_ucmp{0}512_mask( \\\n      {1}floe_u, "
                              "{1}(floe_u * 0 + {2}), 5 /* >= */, -1), 0)) \\\n    floe_r = {3}(t, floe_j);",
                              size_letter(vector), native_integers(vector), entries, fallback),
                  "floe_r;"});
  std::vector<HelperPointer> needs = tree.needs();
  needs.insert(needs.end(), {singly->callee->helper, wrapping->helper});
  const HelperPointer helper = macro(fmt::format("look_up{}", entries), vector, "t, i",
                                     {{"defined __AVX512F__", permuting}, {"", fallback + "(t, i)"}}, needs);
  return call_helper(helper, vector, {table, indices}, Effects::Reads);
}

}  // namespace floe::lower
