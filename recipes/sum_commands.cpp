#include "recipes/declaring.h"

namespace floe {

std::vector<Command> sum_commands() { return {}; }

}  // namespace floe
