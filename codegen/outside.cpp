#include "codegen/outside.h"

#include "ast/build.h"
#include "ast/rewrite.h"

namespace floe {

bool is_known_outside(const Region& region, const Variable& variable) {
  const Location& function = region.function.location;
  const bool is_global =
      variable->storage == Storage::Static &&
      (variable->location.file != function.file || variable->location.offset < function.offset);
  const bool is_argument = variable->storage == Storage::Parameter && !variable->is_addressed;
  return (is_global || is_argument) && !region.changed_before.contains(variable);
}

Stmt uses_of_idle_parameters(const Function& function, const Stmt& code) {
  std::vector<Stmt> uses;
  for (const Variable& parameter : function.parameters)
    if (!mentions(code, parameter)) uses.push_back(evaluate(cast(void_type(), reference(parameter))));
  return block(uses);
}

}  // namespace floe
