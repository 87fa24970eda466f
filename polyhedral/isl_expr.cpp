#include "polyhedral/isl_expr.h"

#include <numeric>

#include "ast/build.h"
#include "ast/index.h"
#include "polyhedral/isl.h"

namespace floe {
namespace {

Expr from_operation(isl_ast_expr_op_type op, const std::vector<Expr>& operands) {
  static const std::map<isl_ast_expr_op_type, std::string> kOperators{
      {isl_ast_expr_op_add, "+"},    {isl_ast_expr_op_sub, "-"},    {isl_ast_expr_op_mul, "*"},
      {isl_ast_expr_op_div, "/"},    {isl_ast_expr_op_pdiv_q, "/"}, {isl_ast_expr_op_pdiv_r, "%"},
      {isl_ast_expr_op_zdiv_r, "%"}, {isl_ast_expr_op_eq, "=="},    {isl_ast_expr_op_le, "<="},
      {isl_ast_expr_op_lt, "<"},     {isl_ast_expr_op_ge, ">="},    {isl_ast_expr_op_gt, ">"}};
  switch (op) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then:
      return binary("&&", operands[0], operands[1]);
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else:
      return binary("||", operands[0], operands[1]);
    case isl_ast_expr_op_min:
      return std::accumulate(operands.begin() + 1, operands.end(), operands[0], index_min);
    case isl_ast_expr_op_max:
      return std::accumulate(operands.begin() + 1, operands.end(), operands[0], index_max);
    case isl_ast_expr_op_minus:
      return index_subtract(integer(0), operands[0]);
    case isl_ast_expr_op_fdiv_q:
      return index_floor_divide(operands[0], operands[1]->value);
    case isl_ast_expr_op_cond:
    case isl_ast_expr_op_select:
      return conditional(operands[0], operands[1], operands[2]);
    default:
      return index_binary(kOperators.at(op), operands[0], operands[1]);
  }
}

/// Identifiers for the counters, which it adds to `names`.
isl::id_list add_names(IslNames& names, const std::vector<Variable>& counters) {
  isl::id_list ids(isl_context(), 0);
  for (std::size_t k = 0; k < counters.size(); ++k) {
    const std::string name = "#" + std::to_string(k);
    ids = ids.add(isl::manage(isl_id_alloc(isl_context().get(), name.c_str(), nullptr)));
    names[name] = reference(counters[k]);
  }
  return ids;
}

}  // namespace

IslNames names_of(const std::vector<Parameter>& parameters) {
  IslNames names;
  for (const Parameter& parameter : parameters)
    names[parameter.variable->name] = reference(parameter.variable);
  return names;
}

Expr from_isl(const isl::ast_expr& expr, const IslNames& names) {
  if (expr.isa<isl::ast_expr_id>()) return simplify_index(names.at(expr.as<isl::ast_expr_id>().id().name()));
  if (expr.isa<isl::ast_expr_int>()) {
    const isl::val value = expr.as<isl::ast_expr_int>().val();
    if (value.abs().gt(INT64_MAX))
      throw Refusal("a constant in a bound or subscript does not fit in 64 bits");
    return simplify_index(integer(value.num_si()));
  }
  const auto operation = expr.as<isl::ast_expr_op>();
  std::vector<Expr> operands(operation.n_arg());
  for (std::size_t k = 0; k < operands.size(); ++k)
    operands[k] = from_isl(operation.arg(static_cast<int>(k)), names);
  return from_operation(isl_ast_expr_op_get_type(expr.get()), operands);
}

Expr value_expr(const isl::pw_aff& function, IslNames names, const std::vector<Variable>& counters) {
  const isl::id_list ids = add_names(names, counters);
  const isl::space arguments = function.domain().space();
  const bool has_arguments = isl_space_is_params(arguments.get()) != isl_bool_true;
  const isl::pw_aff bound =
      (has_arguments ? function.bind_domain(arguments.multi_id(ids)) : function).coalesce();
  if (bound.domain().is_empty()) return simplify_index(integer(0));
  return from_isl(isl::ast_build::from_context(bound.domain()).expr_from(bound), names);
}

Expr test_expr(const isl::set& holds, const isl::set& context, const IslNames& names) {
  if (context.is_subset(holds)) return integer(1);
  if (context.is_disjoint(holds)) return integer(0);
  const isl::set simple = holds.coalesce().gist(context).coalesce();
  return from_isl(isl::ast_build::from_context(simple.space().universe_set()).expr_from(simple), names);
}

Expr test_expr(const isl::set& holds, const isl::set& context, IslNames names,
               const std::vector<Variable>& counters) {
  const isl::multi_id ids = holds.space().multi_id(add_names(names, counters));
  return test_expr(holds.bind(ids), context.bind(ids), names);
}

}  // namespace floe
