#include "problem.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr size_t cache_line = 64;
static constexpr double cg_tolerance = 1e-8;
// Nonzeros times steps: a few seconds, where a large matrix would take minutes to converge.
static constexpr double cg_most_work = 2e9;

static void* allocate(size_t bytes) {
  void* memory = aligned_alloc(cache_line, (bytes / cache_line + 1) * cache_line);
  if (!memory) errx(1, "out of memory");
  return memory;
}

static FILE* open_file(const char* path, const char* mode) {
  FILE* file = fopen(path, mode);
  if (!file) err(1, "%s", path);
  return file;
}

static void* read_array(FILE* file, size_t size, size_t count) {
  void* array = allocate(size * count);
  if (fread(array, size, count, file) != count) errx(1, "a file ends too early");
  return array;
}

static double* vector_of(int count, double value) {
  double* vector = allocate(sizeof(double) * count);
  for (int i = 0; i < count; i++) vector[i] = value;
  return vector;
}

static double* random_vector(int count) {
  double* vector = allocate(sizeof(double) * count);
  srand48(1);
  for (int i = 0; i < count; i++) vector[i] = 2 * drand48() - 1;
  return vector;
}

Problem load_problem(const char* path) {
  FILE* file = open_file(path, "rb");
  int* shape = read_array(file, sizeof(int), 3);
  const int rows = shape[0], columns = shape[1], nonzeros = shape[2];
  free(shape);
  Problem problem = {.rows = rows, .columns = columns};
  problem.ptr = read_array(file, sizeof(int), rows + 1);
  problem.col = read_array(file, sizeof(int), nonzeros);
  problem.val = read_array(file, sizeof(double), nonzeros);
  fclose(file);
  problem.in = random_vector(columns);
  problem.out = vector_of(rows, NAN);
#ifdef CG
  problem.r = vector_of(rows, NAN);
  problem.p = vector_of(rows, NAN);
  problem.q = vector_of(rows, NAN);
  problem.tolerance = cg_tolerance;
  problem.most_steps = cg_most_work / nonzeros;
#endif
  return problem;
}

void save_result(const Problem* problem, const char* path) {
  FILE* file = open_file(path, "wb");
  const size_t rows = problem->rows;
  if (fwrite(problem->out, sizeof(double), rows, file) != rows || fclose(file) != 0) err(1, "%s", path);
}

static double mean_magnitude(const double* vector, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += fabs(vector[i]);
  return sum / count;
}

double result_error(const Problem* problem, const char* path) {
  FILE* file = open_file(path, "rb");
  double* expected = read_array(file, sizeof(double), problem->rows);
  fclose(file);
  // An element whose terms cancel keeps the rounding errors of a typical one.
  const double typical = mean_magnitude(expected, problem->rows);
  double worst = 0;
  for (int i = 0; i < problem->rows; i++) {
    if (problem->out[i] == expected[i]) continue;
    const double error = fabs(problem->out[i] - expected[i]) / (fabs(expected[i]) + typical);
    worst = fmax(worst, isnan(error) ? INFINITY : error);
  }
  free(expected);
  return worst;
}
