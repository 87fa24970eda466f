#include <fmt/format.h>

#include "recipes/declaring.h"
#include "recipes/machine.h"
#include "transforms/stencil/partial_sums.h"

namespace floe {
namespace {

SumForm form_named(const std::string& name) {
  if (name.empty()) return SumForm::Any;
  if (name == "registers" || name == "buffers")
    return name == "registers" ? SumForm::Registers : SumForm::Buffers;
  Refusal refusal(fmt::format("there is no form \"{}\"", name));
  refusal.help = suggest_names(name, {"registers", "buffers"});
  throw Refusal(refusal);
}

Transformed run_partial_sums(Kernel kernel, const Call& call) {
  const int statement = select_statement(kernel, call.session().past, call.value("statement"));
  return partial_sums(std::move(kernel), statement, form_named(call.text("form")),
                      vector_unit(call.session().options.cpu).bytes);
}

}  // namespace

std::vector<Command> sum_commands() {
  return {{"partial_sums",
           {{"statement", Kind::Place}, options({{"form", Kind::Text}})},
           "shares sums between neighbouring points of a stencil",
           checked(run_partial_sums)}};
}

}  // namespace floe
