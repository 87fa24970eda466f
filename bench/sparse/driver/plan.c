// Calls the inspector and the executor that Floe wrote for the function KERNEL.
#include PLAN_HEADER
#include "version.h"

#define PASTE(name, suffix) name##_##suffix
#define EXPAND_AND_PASTE(name, suffix) PASTE(name, suffix)
#define GENERATED(suffix) EXPAND_AND_PASTE(KERNEL, suffix)

static GENERATED(plan) * plan;

void release() {
  if (plan) GENERATED(free)(plan);
  plan = nullptr;
}

void inspect(Problem* problem) { plan = GENERATED(inspect)(ARGUMENTS(problem)); }
void execute(Problem* problem) { GENERATED(execute)(plan, ARGUMENTS(problem)); }
const char* format() { return GENERATED(format)(plan); }
