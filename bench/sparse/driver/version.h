// One way to run a kernel. A driver has one of call.c, plan.c and mkl.c, which keeps its plan to itself.
#pragma once

#include "problem.h"

// What `spmv` and `trisolve` take, and what `cg` takes first.
#define ARGUMENTS(problem) \
  (problem)->rows, (problem)->ptr, (problem)->col, (problem)->val, (problem)->in, (problem)->out

// Drops the plan, if there is one.
void release();
void inspect(Problem* problem);
void execute(Problem* problem);
const char* format();
