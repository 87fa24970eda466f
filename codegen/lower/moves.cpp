#include "codegen/lower/moves.h"

#include <fmt/format.h>

#include <algorithm>

#include "ast/build.h"
#include "codegen/lower/macros.h"
#include "codegen/lower/simd.h"

namespace floe::lower {
namespace {

/// The condition that the target is an x86-64 with registers of this vector's size.
std::string has_registers_for(const Type& vector) {
  return vector->bytes == 16   ? "defined __x86_64__"
         : vector->bytes == 32 ? "defined __x86_64__ && defined __AVX__"
                               : "defined __x86_64__ && defined __AVX512F__";
}

/// `*p = v` past the cache, for an aligned vector.
HelperPointer bypass_macro(const Type& type) {
  const std::string target = has_registers_for(type);
  const std::string suffix = type->bytes == 16 ? "" : std::to_string(8 * type->bytes);
  const std::string wide = native("long long", type);
  return macro(
      "bypass", type, "p, v",
      {{target + " && defined __clang__",
        statements({fmt::format("typedef {{V}} floe_aligned __attribute__((aligned({})));", type->bytes),
                    "__builtin_nontemporal_store(v, (floe_aligned *)(p));"})},
       {target, fmt::format("__builtin_ia32_movntdq{}((void *)(p), {}(v))", suffix, wide)},
       {"", "(*({V} *)(p) = (v))"}});
}

const auto kStreamPart = std::make_shared<const Helper>(Helper{
    "floe_stream_part", R"(// Copies the bytes that the same range, moved by `shift_`, would also cover.
static inline void floe_stream_part(void *to_, const void *from_, long bytes_, long shift_) {
  for (long k_ = shift_ > 0 ? shift_ : 0; k_ < (shift_ < 0 ? bytes_ + shift_ : bytes_); k_ += 4) {
    int word_;
    __builtin_memcpy(&word_, (const char *)from_ + k_, 4);
#ifdef __x86_64__
    __builtin_ia32_movnti((int *)((char *)to_ + k_), word_);
#else
    __builtin_memcpy((char *)to_ + k_, &word_, 4);
#endif
  }
})"});

}  // namespace

/// With n lanes, the even lanes of a vector at cell 0 and the odd lanes of one at cell n - 1 hold all that is
/// wanted, and reach no further than the last of it.
Expr every_other(const Type& vector, const Expr& cell) {
  const int lanes = lanes_of(vector);
  const std::string order =
      list_of(lanes, [&](int lane) { return 2 * lane < lanes ? 2 * lane : 2 * lane + 1; });
  const std::string body =
      "\\\n  __builtin_shufflevector(*({V} *)(p), *({V} *)((p) + {N} - 1), " + order + ")";
  return call_helper(macro("every_other", vector, "p", {{"", body}}), vector, {unary("&", cell)},
                     Effects::Reads);
}

/// gcc would shuffle by a vector of indices, which takes up a register.
Expr shifted(const Expr& low, const Expr& high, std::int64_t lanes) {
  const Type& type = low->type;
  std::vector<Variant> variants;
  if (type->bytes == kWidestVectorBytes && type->element->bytes >= 4)
    variants.push_back(
        {"defined __AVX512F__ && !defined __clang__",
         fmt::format("(({{V}})__builtin_ia32_align{0}512_mask( \\\n  {1}(b), {1}(a), n, {1}(a), -1))",
                     type->element->bytes == 8 ? 'q' : 'd', native_integers(type))});
  const std::string order = list_of(lanes_of(type), [](int lane) { return fmt::format("n + {}", lane); });
  variants.push_back({"", "__builtin_shufflevector(a, b, " + order + ")"});
  return call_helper(macro("shift", type, "a, b, n", variants), type, {low, high, integer(lanes)});
}

/// The gain was measured with AVX2. Wider vectors come with twice the registers, and shift their rows.
Expr in_register(const Expr& vector) {
  const Type& type = vector->type;
  if (type->bytes != 32 || type->element->bytes < 4) return vector;
  const std::string body = statements({"{V} floe_v = (v);", R"(__asm__("" : "+x"(floe_v));)", "floe_v;"});
  const std::string target = has_registers_for(type) + " && !defined __clang__";
  return call_helper(macro("held", type, "v", {{target, body}, {"", "(v)"}}), type, {vector});
}

bool can_stream(const Type& vector) {
  return vector->element->bytes >= 4 && vector->bytes >= 16 && vector->bytes <= kWidestVectorBytes;
}

Expr streaming_store(const Expr& is_on, const Expr& cell, const Expr& shift,
                     const std::vector<Expr>& vectors) {
  const Type& type = vectors.front()->type;
  const int count = static_cast<int>(vectors.size());
  const HelperPointer bypass = bypass_macro(type);
  const std::string names = list_of(count, [](int k) { return fmt::format("v{}", k); });
  const std::string plain = list_of(count, [](int k) { return fmt::format("floe_p[{0}] = v{0}", k); });
  const std::string past =
      list_of(count, [&](int k) { return fmt::format("{0}(floe_p + {1}, v{1})", bypass->name, k); });
  const std::string body =
      statements({"{V} *const floe_p = ({V} *)(p);", "const long floe_s = (shift) * (long)sizeof({E});",
                  "if (!(on) || ((__UINTPTR_TYPE__)floe_p + floe_s) % 64 != 0) " + plain + ";",
                  "else if (__builtin_expect(floe_s == 0, 1)) " + past + ";",
                  fmt::format("else floe_stream_part(floe_p, ({{V}}[]){{{{{}}}}}, {}, floe_s);", names,
                              count * type->bytes)});
  std::vector<Expr> arguments{is_on, unary("&", cell), shift};
  arguments.append_range(vectors);
  return call_helper(macro("stream" + std::to_string(count), type, "on, p, shift, " + names, {{"", body}},
                           {bypass, kStreamPart}),
                     void_type(), std::move(arguments), Effects::Unknown);
}

bool is_streaming_store(const Expr& expr) {
  const HelperPointer helper = expr->callee ? expr->callee->helper : nullptr;
  return helper && std::ranges::contains(helper->needs, kStreamPart);
}

}  // namespace floe::lower
