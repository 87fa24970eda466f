#include "recipes/declaring.h"

namespace floe {

std::vector<Command> placement_commands() { return {}; }

}  // namespace floe
