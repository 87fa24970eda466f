// Constructors of tree nodes, and questions about them.
#pragma once
#include "ast/tree.h"

namespace floe {

[[nodiscard]] Type void_type();
[[nodiscard]] Type int_type();
[[nodiscard]] Type index_type();  ///< `long`, in which generated loops count.
[[nodiscard]] Type integer_type(std::int64_t bytes, bool is_signed);
[[nodiscard]] Type pointer_to(Type element);
[[nodiscard]] Type array_of(Type element, Expr extent);
[[nodiscard]] Type with_const(const Type& type, bool is_const);
[[nodiscard]] bool is_integer(const Type& type);     ///< Not `_Bool`.
[[nodiscard]] bool is_arithmetic(const Type& type);  ///< `_Bool`, an integer or a real floating type.
/// Whether the two hold the same values in the same way, whatever their names and qualifiers.
[[nodiscard]] bool same_type(const Type& a, const Type& b);

[[nodiscard]] bool is_bit_field(const Expr& expr);
[[nodiscard]] bool is_binary(const Expr& expr, std::initializer_list<std::string_view> operators);
[[nodiscard]] bool is_comparison(const Expr& expr);
[[nodiscard]] bool is_logical(const Expr& expr);  ///< `&&` or `||`.
/// Whether the node may leave an operand unevaluated: `?:`, `&&`, `||`, or text that Floe does not look into.
[[nodiscard]] bool may_skip_operands(const Expr& expr);
[[nodiscard]] bool is_conversion(const Expr& expr);  ///< Printed or not.

[[nodiscard]] Variable make_variable(std::string name, Type type);

[[nodiscard]] Expr make_expr(ExprNode node);
[[nodiscard]] Expr integer(std::int64_t value);  ///< An `int` if it fits, else a `long`.
[[nodiscard]] Expr constant(std::string text, Type type);
[[nodiscard]] Expr reference(const Variable& variable);
[[nodiscard]] Expr unary(std::string op, Expr operand);
/// The type is `int` for comparisons and logical operators, else that of `left`.
[[nodiscard]] Expr binary(std::string op, Expr left, Expr right);
[[nodiscard]] Expr assign(std::string op, Expr target, Expr value);
[[nodiscard]] Expr conditional(Expr condition, Expr then, Expr otherwise);
[[nodiscard]] Expr cast(Type type, Expr operand);     ///< The operand itself if it has that type.
[[nodiscard]] Expr convert(Type type, Expr operand);  ///< Likewise, but not printed.
/// The value in that type, for use in a new place: what C converted unasked in the old one becomes a cast.
[[nodiscard]] Expr cast_to(const Type& type, const Expr& value);
[[nodiscard]] Expr subscript(Expr base, Expr index);
/// A call of the function or macro that `helper` defines.
[[nodiscard]] Expr call_helper(const std::shared_ptr<const Helper>& helper, Type type,
                               std::vector<Expr> arguments, Effects effects = Effects::None);
/// Text without effects of its own. It must bind as tightly as a cast, or bring its own parentheses.
[[nodiscard]] Expr verbatim(std::string text, Type type, std::vector<Expr> operands);
[[nodiscard]] Expr with_operands(const Expr& expr, std::vector<Expr> operands);

[[nodiscard]] Stmt make_stmt(StmtNode node);
[[nodiscard]] Stmt evaluate(Expr value);
[[nodiscard]] Stmt declare(Variable variable, Expr value = {});
/// Nested blocks are spliced in and null statements dropped: variables have identities, so scopes may merge.
[[nodiscard]] Stmt block(const std::vector<Stmt>& children);
[[nodiscard]] Stmt if_then(Expr condition, const Stmt& then, const Stmt& otherwise = {});
[[nodiscard]] Stmt range(Variable counter, Expr first, Expr limit, std::int64_t step, const Stmt& body);
[[nodiscard]] Stmt section(Role role, const Stmt& body);
[[nodiscard]] Stmt directive(std::string text, const Stmt& body = {});
[[nodiscard]] Stmt with_children(const Stmt& stmt, std::vector<Stmt> children);

}  // namespace floe
