#include "recipes/declaring.h"

namespace floe {

std::vector<Command> stage_commands() { return {}; }

}  // namespace floe
