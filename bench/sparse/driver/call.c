// Calls the function KERNEL itself, so any inspection is part of the call.
#include "version.h"

void release() {}
void inspect(Problem*) {}
const char* format() { return ""; }

#ifdef CG
int KERNEL(int, const int*, const int*, const double*, const double*, double*, double*, double*, double*,
           double, int);

void execute(Problem* problem) {
  problem->steps =
      KERNEL(ARGUMENTS(problem), problem->r, problem->p, problem->q, problem->tolerance, problem->most_steps);
}
#else
void KERNEL(int, const int*, const int*, const double*, const double*, double*);

void execute(Problem* problem) { KERNEL(ARGUMENTS(problem)); }
#endif
