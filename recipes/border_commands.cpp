#include "recipes/declaring.h"

namespace floe {

std::vector<Command> border_commands() { return {}; }

}  // namespace floe
