#include "recipes/declaring.h"

namespace floe {

std::vector<Command> placement_commands() {
  return {
      {"first_touch",
       {},
       "adds a routine that touches the arrays' pages from the threads that will use them",
       checked([](Kernel k, const Call&) {
         k.has_first_touch = true;
         return Transformed{std::move(k)};
       })},
  };
}

}  // namespace floe
