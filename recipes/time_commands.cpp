#include "recipes/declaring.h"

namespace floe {

std::vector<Command> time_commands() { return {}; }

}  // namespace floe
