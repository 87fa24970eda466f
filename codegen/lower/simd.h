// GNU vector types and the operations on them that C has no operator for.
//
// The operations are macros: a function that took or returned a vector would draw -Wpsabi wherever the
// vector is wider than the target's. A mask is a vector of signed integers, each 0 or -1.
#pragma once
#include "ast/tree.h"

namespace floe::lower {

inline constexpr std::int64_t kLineBytes = 64;
/// AVX-512's. These vectors come with 32 registers, mask registers, and shuffles across all their lanes.
inline constexpr std::int64_t kWidestVectorBytes = 64;

/// Whether vectors of this type exist.
[[nodiscard]] bool is_lane_type(const Type& type);
/// It has the alignment of its elements and may alias them, so it can be laid over any part of an array.
[[nodiscard]] Type vector_of(const Type& element, int lanes);
[[nodiscard]] bool is_vector(const Expr& expr);

[[nodiscard]] Expr vector_literal(const Type& type, std::vector<Expr> elements);
[[nodiscard]] Expr zero_initialiser(const Type& type);
[[nodiscard]] Expr splat(const Type& type, const Expr& scalar);
/// A scalar as the operand beside a vector, where C no longer converts it unasked.
[[nodiscard]] Expr scalar_operand(const Type& element, const Expr& scalar);
/// The vector that starts at an lvalue; itself an lvalue.
[[nodiscard]] Expr vector_at(const Type& type, const Expr& cell);
[[nodiscard]] bool is_vector_in_memory(const Expr& expr);
/// The lvalue at which a vector in memory, or a strided load, starts; null for any other expression.
[[nodiscard]] Expr first_cell(const Expr& expr);
[[nodiscard]] Expr reversed(const Expr& vector);
/// Each lane converted as C converts a scalar.
[[nodiscard]] Expr converted(const Type& element, const Expr& vector);

/// The result is a mask. One operand may be a `scalar_operand`.
[[nodiscard]] Expr compare(const std::string& op, const Expr& left, const Expr& right);
/// Masks of any width will do for these.
[[nodiscard]] Expr combine_masks(const std::string& op, const Expr& left, const Expr& right);
[[nodiscard]] Expr select(const Expr& mask, const Expr& then, const Expr& otherwise);
[[nodiscard]] Expr all_lanes(const Expr& mask);
/// These touch only the active lanes' memory, and evaluate `address` only if there is an active lane.
/// With `is_eager` a load may evaluate it in any case, and saves the test.
[[nodiscard]] Expr masked_load(const Type& type, const Expr& mask, const Expr& address, bool is_eager);
[[nodiscard]] Expr masked_store(const Expr& mask, const Expr& address, const Expr& value);

/// Whether `vector_math` has the C library's function of this name.
[[nodiscard]] bool has_vector_math(const std::string& name);
[[nodiscard]] Expr vector_math(const std::string& name, std::vector<Expr> arguments);

}  // namespace floe::lower
