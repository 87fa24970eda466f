#include "recipes/declaring.h"

namespace floe {

std::vector<Command> memory_commands() { return {}; }

}  // namespace floe
