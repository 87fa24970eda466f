#include "codegen/cuda/cuda_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <ranges>

#include "ast/build.h"
#include "ast/rewrite.h"
#include "ast/wrap.h"
#include "codegen/cuda/barriers.h"
#include "codegen/cuda/dialect.h"
#include "codegen/cuda/host_loops.h"
#include "codegen/cuda/runtime.h"
#include "codegen/cuda/transfers.h"
#include "codegen/plan_memory.h"
#include "polyhedral/isl.h"
#include "polyhedral/isl_expr.h"

namespace floe::cuda {
namespace {

constexpr std::int64_t kMostConstantBytes = 1 << 16;

constexpr const char* kKernel = R"(
{constants}template <typename Index>
static __global__ void __launch_bounds__({bounds})
{signature} {{
{body}}}
)";

constexpr const char* kLaunchers = R"(
// Queues the work on arrays in the device's memory. Those that it writes must not overlap any other.
extern "C" {device} try {{
{loops}  return cudaSuccess;
}} catch (cudaError_t status) {{
  return status;
}}

// The same for arrays on the host. It returns null, or why it has changed nothing.
extern "C" {host} {{
  return {prefix}offload({function}, cells, {count}, [&]([[maybe_unused]] const {prefix}mirror &device) {{
{call}  }});
}}
)";

/// Variables declared ahead of some code, with the names that they and it have come to.
struct Scope {
  std::vector<Variable> variables;
  Stmt code;

  Scope(const std::vector<Variable>& declared, const Stmt& body) {
    std::vector<Stmt> all{std::from_range,
                          declared | std::views::transform([](const Variable& own) { return declare(own); })};
    all.push_back(body);
    const std::vector<Stmt> named = with_cuda_names(block(all))->children;
    for (std::size_t k = 0; k < declared.size(); ++k) variables.push_back(named[k]->variable);
    code = block({named.begin() + std::ssize(declared), named.end()});
  }
};

std::string unqualified(const Type& type) { return type->element ? type->element->name + " *" : type->name; }

/// A function of several regions has a number for each. A static one has its file's name first, as other
/// files may have one like it.
std::string stem_of(const Kernel& kernel, const SourceFile& source) {
  const Function& function = kernel.region->function;
  const auto is_beside = [&](const Region& other) { return other.function.name == function.name; };
  const auto is_up_to_it = [&](const Region& other) {
    return is_beside(other) && other.location.offset <= kernel.region->location.offset;
  };
  std::string stem = function.name;
  if (function.is_static) stem = identifier_from(llvm::sys::path::stem(source.text->path).str()) + "_" + stem;
  if (std::ranges::count_if(source.regions, is_beside) > 1)
    stem += fmt::format("_{}", std::ranges::count_if(source.regions, is_up_to_it));
  while (function.derived_names.contains(stem + "_cuda") || function.derived_names.contains(stem + "_device"))
    stem += "_floe";
  return stem;
}

class CudaWriter {
 public:
  CudaWriter(const Kernel& kernel, const SourceFile& source, const PrintStyle& style)
      : kernel_(kernel),
        model_(device_model(kernel)),
        arguments_(model_),
        stem_(stem_of(kernel, source)),
        style_{.margin = "  ", .helper_prefix = style.helper_prefix} {
    for (const Launch& launch : model_.launches) add_barriers(model_, launch);
    for (const Launch& launch : model_.launches) {
      kernels_.push_back(kernel_code(model_, launch, arguments_));
      names_.push_back(model_.launches.size() == 1 ? stem_ + "_kernel"
                                                   : fmt::format("{}_kernel{}", stem_, kernels_.size()));
    }
    loops_ = host_loops(model_, kernels_, names_, arguments_);
    for (const Argument& argument : arguments_.all())
      if (!argument.is_scratch) given_.push_back(argument);
    std::int64_t constant_bytes = 0;
    for (const KernelCode& code : kernels_)
      for (const Argument& argument : constants_of(code, arguments_))
        constant_bytes += argument.constant_cells * argument.source->type->bytes;
    if (constant_bytes > kMostConstantBytes)
      throw Refusal(fmt::format("the kernels would need {} bytes of constant memory, but can have {}",
                                constant_bytes, kMostConstantBytes));
  }

  [[nodiscard]] std::string text(std::set<std::string>& printed) const {
    std::string all;
    if (printed.empty()) all = with_helper_prefix(kPreamble, style_);
    printed.insert_range(helpers_in_preamble());
    std::vector<Stmt> code{loops_, evaluate(call_runtime("floe_offload", void_type(), {}))};
    for (const KernelCode& kernel : kernels_) code.push_back(kernel.body);
    all += helpers_to_c(block(code), style_, printed);
    for (std::size_t k = 0; k < kernels_.size(); ++k) all += kernel_text(k);
    return all + launcher_text();
  }

  /// The C side.
  [[nodiscard]] Offload call() const {
    std::vector<Argument> pointers;
    std::vector<Expr> values;
    std::vector<std::string> types;
    for (const Argument& argument : given_) {
      if (argument.is_pointer()) {
        pointers.push_back(argument);
        continue;
      }
      const Type& type = argument.variable->type;
      values.push_back(argument.source);
      types.push_back(is_integer(type)       ? integer_type(type->bytes, type->is_signed)->name
                      : type->name == "bool" ? "_Bool"
                                             : type->name);
    }
    const Transfers transfers = transfers_for(kernel_, pointers);
    const Variable cells =
        make_variable("cells", array_of(with_const(cells_type(), true), integer(std::ssize(pointers))));
    std::vector<std::string> places;
    while (places.size() < pointers.size()) places.push_back(fmt::format("${}", places.size()));
    const Stmt table = declare(cells, verbatim(fmt::format("{{\n    {}}}", fmt::join(places, ",\n    ")),
                                               cells->type, transfers.cells));
    values.push_back(pointers.empty() ? integer(0) : reference(cells));
    types.emplace_back("const floe_cells *");
    const auto launcher = std::make_shared<const Helper>(
        Helper{stem_ + "_cuda",
               fmt::format("const char *{}_cuda({});", stem_, fmt::join(types, ", ")),
               {cells_type()->helper}});
    return {block({transfers.measuring, pointers.empty() ? nullptr : table}),
            call_helper(launcher, text_type(), values, Effects::Unknown), transfers.cleanup};
  }

 private:
  [[nodiscard]] std::string parameter_text(const Variable& named, const Variable& variable, bool is_kernels,
                                           bool has_barriers) const {
    const std::vector<Argument> all = arguments_.all();
    const auto argument = std::ranges::find(all, variable, &Argument::variable);
    if (argument == all.end() || !argument->is_pointer()) return declaration_to_c(named->type, named->name);
    if (named->type->element->element)
      return fmt::format("{}{} *const *{}", argument->is_written ? "" : "const ",
                         named->type->element->element->name, named->name);
    // What other threads write may not be held in a register across a barrier.
    const bool is_sole_way = is_kernels && kernel_.aliases.empty() && !(has_barriers && argument->is_written);
    return fmt::format("{}{} *{}{}", argument->is_written ? "" : "const ", named->type->element->name,
                       is_sole_way ? "__restrict__ " : "", named->name);
  }

  [[nodiscard]] static std::string wrapped_line(const std::string& text, const std::string& margin = "") {
    std::vector<std::string> lines = wrapped(text, margin.size());
    return margin + llvm::join(lines, "\n" + margin);
  }

  /// The kernel's body with its constant arrays, whose declarations it adds to `text`.
  [[nodiscard]] Stmt with_constants_named(std::size_t number, std::string& text) const {
    Substitution symbols;
    for (const Argument& argument : constants_of(kernels_[number], arguments_)) {
      const std::string name = constant_name(names_[number], argument);
      const Type& type = argument.variable->type;
      text += fmt::format("static __constant__ __align__(16) {} {}[{}];\n", type->element->name, name,
                          argument.constant_cells);
      symbols[argument.variable] = reference(make_variable(name, type));
    }
    return substitute(kernels_[number].body, symbols);
  }

  [[nodiscard]] std::string kernel_text(std::size_t number) const {
    const KernelCode& kernel = kernels_[number];
    const Launch& launch = model_.launches[number];
    const std::vector<Variable> parameters = parameters_of(kernel, arguments_);
    std::vector<Variable> declared = parameters;
    declared.append_range(kernel.shared);
    std::string constants;
    const Scope scope(declared, with_constants_named(number, constants));
    PrintStyle style = style_;
    style.index_name = "Index";
    std::vector<std::string> list{style_.helper_prefix + (launch.axes.empty() ? "origin" : "origin origin")};
    std::string body;
    for (std::size_t k = 0; k < declared.size(); ++k) {
      const Variable& named = scope.variables[k];
      if (k < parameters.size())
        list.push_back(parameter_text(named, declared[k], true, has_barrier(kernel.body)));
      else
        body += fmt::format("  __shared__ __align__(16) {};\n", declaration_to_c(named->type, named->name));
    }
    return fmt::format(
        fmt::runtime(kKernel), fmt::arg("constants", constants),
        fmt::arg("bounds",
                 fmt::format(
                     "{}{}", threads_in(launch.shape),
                     launch.resident ? fmt::format(", sizeof(Index) == 4 ? {} : 1", launch.resident) : "")),
        fmt::arg("signature", wrapped_line(fmt::format("{}({})", names_[number], fmt::join(list, ", ")))),
        fmt::arg("body", body + to_c(scope.code, style)));
  }

  [[nodiscard]] std::string launcher_text() const {
    const Scope scope({std::from_range, given_ | std::views::transform(&Argument::variable)}, loops_);
    std::vector<std::string> on_device;
    std::vector<std::string> on_host;
    std::vector<std::string> passed;
    int pointers = 0;
    for (std::size_t k = 0; k < given_.size(); ++k) {
      const Variable& named = scope.variables[k];
      const std::string declaration = parameter_text(named, given_[k].variable, false, false);
      on_device.push_back(mentions(scope.code, named) ? declaration : "[[maybe_unused]] " + declaration);
      if (!given_[k].is_pointer()) on_host.push_back(declaration);
      passed.push_back(given_[k].is_pointer()
                           ? fmt::format("device.at<{}>({})", unqualified(named->type->element), pointers++)
                           : named->name);
    }
    on_device.emplace_back("cudaStream_t stream");
    on_host.push_back(fmt::format("const {}cells *cells", style_.helper_prefix));
    passed.emplace_back("nullptr");
    return fmt::format(
        fmt::runtime(kLaunchers), fmt::arg("prefix", style_.helper_prefix), fmt::arg("count", pointers),
        fmt::arg("function", floe::quoted(kernel_.region->function.name)),
        fmt::arg("loops", to_c(scope.code, style_)),
        fmt::arg("device",
                 wrapped_line(fmt::format("cudaError_t {}_device({})", stem_, fmt::join(on_device, ", ")))),
        fmt::arg("host",
                 wrapped_line(fmt::format("const char *{}_cuda({})", stem_, fmt::join(on_host, ", ")))),
        fmt::arg("call",
                 wrapped_line(fmt::format("return {}_device({});", stem_, fmt::join(passed, ", ")), "    ") +
                     "\n"));
  }

  const Kernel& kernel_;
  DeviceModel model_;
  Arguments arguments_;
  std::string stem_;
  PrintStyle style_;
  std::vector<KernelCode> kernels_;
  std::vector<std::string> names_;
  Stmt loops_;
  std::vector<Argument> given_;  ///< By the caller.
};

}  // namespace

Offload offload(const Kernel& kernel, const SourceFile& source, const PrintStyle& style,
                std::set<std::string>& printed) {
  const CudaWriter writer(kernel, source, style);
  Offload result = writer.call();
  result.text = writer.text(printed);
  return result;
}

}  // namespace floe::cuda
