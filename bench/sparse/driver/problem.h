// The data of one call of a kernel.
#pragma once

typedef struct {
  int rows, columns;
  int *ptr, *col;
  double* val;
  double *in, *out;
  // For conjugate gradients only.
  double *r, *p, *q;
  double tolerance;
  int most_steps, steps;
} Problem;

// Reads a matrix that generate.py wrote. `in` is random, and `out` is NaN so that a missing store shows.
Problem load_problem(const char* path);

void save_result(const Problem* problem, const char* path);

// The largest relative difference from the saved result; infinite if there is a NaN.
double result_error(const Problem* problem, const char* path);
