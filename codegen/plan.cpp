#include "codegen/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "codegen/entry_tests.h"
#include "codegen/inspection.h"
#include "codegen/names.h"
#include "codegen/outside.h"
#include "codegen/plan_memory.h"
#include "codegen/region_code.h"

namespace floe {
namespace {

constexpr std::array kSuffixes{"_plan", "_inspect", "_execute", "_update", "_free", "_format"};

/// With {name}, {plan} for the variable, {linkage}, {parameters} and {arguments} that each start with a
/// comma, and the routines' own parts.
constexpr const char* kRoutines = R"(

{contract}{linkage}{name}_plan *{name}_inspect({own_parameters}) {{
  {name}_plan *{plan} = __builtin_calloc(1, sizeof *{plan});
  if (!{plan}) return 0;
{inspect}  return {plan};
}}

{linkage}void {name}_free({name}_plan *{plan}) {{
  if ({plan}) {prefix}release(&{plan}->memory_, 0, 0);
  __builtin_free({plan});
}}

{linkage}void {name}_update({name}_plan *{plan}{parameters}) {{
  if (!{plan}) return;
  {{
{update}  }}
  {name}_plan *{plan}_anew = {name}_inspect({arguments});
  {prefix}release(&{plan}->memory_, 0, 0);
  *{plan} = {plan}_anew ? *{plan}_anew : {prefix}no_{name}_plan;
  __builtin_free({plan}_anew);
}}

{linkage}const char *{name}_format(const {name}_plan *{plan}) {{
  if (!{plan} || {plan}->memory_.obstacle_) return "original";
  return {format};
}}

{linkage}{execute} )";

constexpr const char* kInspector = R"(typedef struct {name}_plan {name}_plan;
{definition}
static void {prefix}inspect_{name}({name}_plan *{plan}{inputs}) {{
{inspector}}}
)";

constexpr const char* kDeclarations = R"(
{contract}typedef struct {name}_plan {name}_plan;
{name}_plan *{name}_inspect({own_parameters});
{execute};
void {name}_update({name}_plan *{plan}{parameters});
const char *{name}_format(const {name}_plan *{plan});
void {name}_free({name}_plan *{plan});
)";

Stmt store(const Expr& target, const Expr& value) { return evaluate(assign("=", target, value)); }

/// The inspector only reads, and may be handed pointers that overlap.
Type as_argument(const Type& type) {
  TypeNode node = *type;
  node.is_restrict = false;
  return std::make_shared<const TypeNode>(std::move(node));
}

/// A name that only starts with the helpers' prefix, which the printer keeps apart from the program's.
Expr plan_pointer() { return verbatim("floe_plan", pointer_to(void_type()), {}); }

/// Where the plan keeps one of the scalars that were inspected.
Expr seen_field(const std::vector<Expr>& scalars, const Expr& scalar) {
  const Type type = scalar->type->kind == TypeKind::Floating ? with_const(scalar->type, false) : index_type();
  return verbatim(fmt::format("$0->seen{}", &scalar - scalars.data()), type, {plan_pointer()});
}

}  // namespace

Plan::Plan(const Kernel& kernel, const SourceFile& source)
    : kernel_(kernel),
      source_(source),
      inspector_(*kernel.inspector),
      region_(*kernel.region),
      data_(inspected_data(kernel)) {
  code_ = named(block({define_parameters(kernel), inspecting()}));
  find_inputs(code_);
  for (const Variable& variable : free_variables(code_)) add_argument(variable);
  obstacle_ = find_obstacle();
}

/// The extents in a type come before it.
void Plan::add_argument(const Variable& variable) {
  if (variable->storage >= Storage::Static || std::ranges::contains(arguments_, variable)) return;
  for (Type type = variable->type; type; type = type->element)
    if (type->kind == TypeKind::Array && type->extent)
      for (const Variable& size : free_variables(evaluate(type->extent))) add_argument(size);
  arguments_.push_back(variable);
  find_inputs(evaluate(reference(variable)));
}

void Plan::find_inputs(const Stmt& code) {
  for (const Variable& variable : free_variables(code)) {
    const auto declaration = std::ranges::find(region_.prologue, variable, &StmtNode::variable);
    if (inputs_.insert(variable).second && declaration != region_.prologue.end())
      find_inputs(evaluate((*declaration)->value));
  }
}

/// Whether it is a vector, of which the inspector takes addresses and reads nothing.
bool Plan::is_only_measured(const Variable& input) const {
  const auto names_it = [&](const auto& code) { return mentions(code, input); };
  const auto spells_it = [&](const std::string& array) { return array.contains(input->name); };
  return input->storage == Storage::Parameter && input->type->kind == TypeKind::Pointer &&
         std::ranges::none_of(data_.pattern, spells_it) && std::ranges::none_of(data_.values, spells_it) &&
         std::ranges::none_of(data_.scalars, names_it) && std::ranges::none_of(region_.prologue, names_it);
}

std::string Plan::find_obstacle() const {
  const Function& function = region_.function;
  const auto is_beside = [&](const Region& other) { return other.function.name == function.name; };
  if (std::ranges::count_if(source_.regions, is_beside) > 1) return "it has several regions";
  if (!function.body.file) return "a copy of it would not do the same";
  for (const char* suffix : kSuffixes)
    if (function.derived_names.contains(function.name + suffix))
      return "the program defines " + function.name + suffix;
  if (std::ranges::any_of(function.parameters, &std::string::empty, &VariableNode::name))
    return "a parameter has no name";
  std::set<std::string> faults;
  for (const Variable& input : inputs_) {
    if (!is_known_outside(region_, input) &&
        !std::ranges::contains(region_.prologue, input, &StmtNode::variable))
      faults.insert("its arguments do not tell " + input->name);
    if (!is_arithmetic(input->type) && region_.stored_through_outside.contains(input) &&
        !is_only_measured(input))
      faults.insert("it may itself change what " + input->name + " points to");
  }
  return faults.empty() ? "" : *faults.begin();
}

Expr Plan::field(const Variable& variable) const {
  return verbatim("$0->" + variable->name + "_", variable->type, {plan_pointer()});
}

Stmt Plan::load() const {
  std::vector<Stmt> code{declare(inspector_.memory, field(inspector_.memory))};
  for (const Variable& result : inspector_.results) code.push_back(declare(result, field(result)));
  return block(code);
}

Stmt Plan::call_inspector() const {
  std::string text = fmt::format("floe_inspect_{}($0", region_.function.name);
  std::vector<Expr> operands{plan_pointer()};
  for (const Variable& argument : arguments_) {
    text += fmt::format(", ${}", operands.size());
    operands.push_back(reference(argument));
  }
  return evaluate(verbatim(text + ")", int_type(), std::move(operands)));
}

Stmt Plan::make_own() const {
  return block({evaluate(verbatim(region_.function.name + "_plan $0[1]", int_type(), {plan_pointer()})),
                call_inspector(), load()});
}

Stmt Plan::take_given() const {
  const Expr none =
      verbatim(fmt::format("&floe_no_{}_plan", region_.function.name), plan_pointer()->type, {});
  return block({if_then(unary("!", plan_pointer()), store(plan_pointer(), none)), load()});
}

Stmt Plan::check_sizes() const {
  Expr differs;
  for (const Expr& scalar : data_.scalars) {
    const Expr seen = seen_field(data_.scalars, scalar);
    const Expr own = binary("!=", cast(seen->type, scalar), seen);
    differs = differs ? binary("||", differs, own) : own;
  }
  if (!differs) return nullptr;
  return if_then(binary("&&", unary("!", obstacle_in(inspector_.memory)), differs),
                 fail(inspector_.memory, "the plan is for another matrix"));
}

Stmt Plan::named(const Stmt& code) const {
  SourceFile names;
  names.reserved_names = source_.reserved_names;
  for (const Variable& parameter : region_.function.parameters) names.reserved_names.insert(parameter->name);
  for (const Stmt& local : region_.prologue) names.reserved_names.insert(local->variable->name);
  return finished(code, region_, names);
}

/// The code with the locals that it needs, for a routine that takes the function's arguments.
Stmt Plan::routine(const Stmt& code) const {
  std::vector<Stmt> locals = region_.prologue;
  std::erase_if(locals, [&](const Stmt& local) { return !inputs_.contains(local->variable); });
  return named(block({block(locals), code}));
}

Stmt Plan::inspecting() const {
  const Variable obstacle = make_variable("obstacle", text_type());
  const Stmt tested = after_parameter_tests(kernel_, obstacle, inspect(kernel_));
  std::vector<Stmt> code{
      declare_results(inspector_),
      declare(obstacle, integer(0)),
      tested,
      if_then(reference(obstacle),
              evaluate(memory_call("floe_fail", void_type(), inspector_.memory, {reference(obstacle)}))),
      if_then(obstacle_in(inspector_.memory), free_results(inspector_), drop_spent_arrays(kernel_)),
      store(field(inspector_.memory), reference(inspector_.memory))};
  for (const Variable& result : inspector_.results) code.push_back(store(field(result), reference(result)));
  for (const Expr& scalar : data_.scalars) {
    const Expr seen = seen_field(data_.scalars, scalar);
    code.push_back(store(seen, cast(seen->type, scalar)));
  }
  return block(code);
}

std::string Plan::definition(const PrintStyle& style) const {
  std::string fields = fmt::format("  {};\n", declaration_to_c(inspector_.memory->type, "memory_", style));
  for (std::size_t k = 0; k < data_.scalars.size(); ++k)
    fields += fmt::format("  {};\n", declaration_to_c(seen_field(data_.scalars, data_.scalars[k])->type,
                                                      fmt::format("seen{}", k), style));
  // A type that only the function can name must not appear here.
  for (const Variable& result : inspector_.results)
    fields += fmt::format(
        "  {};\n",
        declaration_to_c(result->type->kind == TypeKind::Pointer ? pointer_to(void_type()) : result->type,
                         result->name + "_", style));
  return fmt::format(
      "struct {0}_plan {{\n{1}}};\nstatic const {0}_plan {2}no_{0}_plan = {{.memory_.obstacle_ = \"there is "
      "no plan\"}};\n",
      region_.function.name, fields, style.helper_prefix);
}

std::string Plan::contract() const {
  const std::string& name = region_.function.name;
  const std::set<std::string>& values = data_.values;
  std::set<std::string> pattern = data_.pattern;
  for (const std::string& array : values) pattern.erase(array);
  std::string text = fmt::format(
      "// {0}_execute does what {0} does, as long as {1} as {0}_inspect saw them.\n", name,
      pattern.empty() ? "the sizes are" : fmt::format("the sizes and {} are", fmt::join(pattern, " and ")));
  if (!values.empty())
    text += fmt::format("// The plan holds a copy of {}: call {}_update after a change there.\n",
                        fmt::join(values, " and "), name);
  return text;
}

PlanText Plan::text(const PrintStyle& region_style, std::set<std::string>& printed) const {
  const Function& function = region_.function;
  const PrintStyle style{"  ", "  ", region_style.helper_prefix};
  const Stmt inspects = routine(call_inspector());
  const Stmt is_done =
      if_then(unary("!", obstacle_in(inspector_.memory)), evaluate(verbatim("return", int_type(), {})));
  const Stmt updates =
      routine(block({define_parameters(kernel_), load(), check_sizes(),
                     data_.have_values_a_say() ? nullptr : block({update_values(inspector_), is_done})}));
  std::string inputs;
  for (const Variable& argument : arguments_)
    inputs += ", " + declaration_to_c(as_argument(argument->type), argument->name, style);
  Substitution fields;
  for (const Choice& choice : inspector_.choices) fields[choice.parameter] = field(choice.parameter);
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const Variable& parameter : function.parameters) {
    parameters.push_back(declaration_to_c(parameter->type, parameter->name, style));
    arguments.push_back(parameter->name);
  }
  const std::string plan = to_c(plan_pointer(), style);
  const std::string listed = fmt::to_string(fmt::join(parameters, ", "));
  const std::string following = listed.empty() ? "" : ", " + listed;
  const std::string execute = declaration_to_c(
      function.result, fmt::format("{0}_execute(const {0}_plan *{1}{2})", function.name, plan, following),
      style);
  const std::string helpers = helpers_to_c(block({code_, inspects, updates}), style, printed);
  const auto filled = [&](const char* pattern) {
    return fmt::format(
        fmt::runtime(pattern), fmt::arg("name", function.name), fmt::arg("plan", plan),
        fmt::arg("prefix", style.helper_prefix),
        fmt::arg("linkage", function.is_static ? "__attribute__((unused)) static " : ""),
        fmt::arg("contract", contract()), fmt::arg("definition", definition(style)),
        fmt::arg("inputs", inputs), fmt::arg("inspector", to_c(code_, style)),
        fmt::arg("parameters", following), fmt::arg("own_parameters", listed.empty() ? "void" : listed),
        fmt::arg("arguments", fmt::to_string(fmt::join(arguments, ", "))),
        fmt::arg("inspect", to_c(block({uses_of_idle_parameters(function, inspects), inspects}), style)),
        fmt::arg("update", to_c(updates, {"    ", "  ", style.helper_prefix})),
        fmt::arg("format", to_c(substitute(chosen_format(inspector_), fields), style)),
        fmt::arg("execute", execute));
  };
  return {helpers + filled(kInspector), filled(kRoutines), function.is_static ? "" : filled(kDeclarations)};
}

}  // namespace floe
