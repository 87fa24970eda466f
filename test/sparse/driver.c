/* Runs `original`, `kernel` and a kept plan of `kernel` on random matrices, and prints each plan's format.
 * The values are small whole numbers, so that sums are exact in any order. X_SIZE and Y_SIZE give the vectors'
 * exact lengths from n, m, entries and width. With SQUARE, m is n. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "out_plan.h"

void original(int, int, const int *, const int *, const double *, const double *, double *);
void kernel(int, int, const int *, const int *, const double *, const double *, double *);

enum { kScattered, kBanded, kBlocks, kOneDenseRow, kFarApart, kShapes };
enum { kMostEntries = 1 << 17 };

static int below(int limit) { return limit > 0 ? rand() % limit : 0; }

static int row_length(int shape, int row, int n) {
  if (shape == kOneDenseRow && row == n / 2) return 40 * n;
  if (shape == kBanded || shape == kBlocks) return 6;
  return below(4) == 0 ? 0 : below(shape == kFarApart ? 3 : 9);
}

/* Negative, or m and above, for none. */
static int column(int shape, int row, int place, int m) {
  if (shape == kBanded) return below(40) == 0 ? -1 : row + (place - 3) * 2 + below(60) / 59;
  if (shape == kBlocks) return (row / 3 * 7 + place / 3 * 2) % (m / 3 + 1) * 3 + place % 3;
  return below(m);
}

static double *numbers(long count, int kinds) {
  double *all = malloc(count * sizeof *all);
  for (long k = 0; k < count; k++) all[k] = below(kinds) - kinds / 2 + 1;
  return all;
}

static void compare(const char *what, int trial, const double *expected, const double *found, long count) {
  for (long k = 0; k < count; k++) {
    if (expected[k] == found[k] || (isnan(expected[k]) && isnan(found[k]))) continue;
    fprintf(stderr, "trial %d, %s: y[%ld] is %g, not %g\n", trial, what, k, found[k], expected[k]);
    exit(1);
  }
}

static void run(int trial, int n, int m, int width, const int *ptr, const int *col) {
  const long entries = ptr[n], x_size = X_SIZE, y_size = Y_SIZE, bytes = y_size * sizeof(double);
  (void)m;
  double *val = numbers(entries, trial % 3 == 0 ? 1 : 7);
  kernel_plan *plan = kernel_inspect(n, width, ptr, col, val, NULL, NULL);
  puts(kernel_format(plan));
  for (int round = 0; round < 2; round++) {
    double *x = numbers(x_size, 9), *expected = numbers(y_size, 9);
    double *called = memcpy(malloc(bytes), expected, bytes), *planned = memcpy(malloc(bytes), expected, bytes);
    for (int k = 0; x_size > 0 && k < trial % 4; k++) x[below(x_size)] = k == 2 ? NAN : k ? -INFINITY : INFINITY;
    original(n, width, ptr, col, val, x, expected);
    kernel(n, width, ptr, col, val, x, called);
    kernel_execute(plan, n, width, ptr, col, val, x, planned);
    compare("the function", trial, expected, called, y_size);
    compare(round ? "the updated plan" : "the plan", trial, expected, planned, y_size);
    for (long k = 0; k < entries; k += 3) val[k] += 1;
    kernel_update(plan, n, width, ptr, col, val, x, planned);
    free(x), free(expected), free(called), free(planned);
  }
  kernel_free(plan);
  free(val);
}

int main(void) {
  static int columns[kMostEntries];
  for (int trial = 0; trial < 120; trial++) {
    srand(trial);
    const int shape = trial % kShapes, n = trial < 15 ? trial / kShapes : below(trial % 7 == 0 ? 2000 : 70);
#ifdef SQUARE
    const int m = n;
#else
    const int m = shape == kFarApart ? 70000 + below(9) : trial % 2 ? n : below(2 * n + 2);
#endif
    int *ptr = calloc(n + 1, sizeof *ptr), count = 0;
    for (int row = 0; row < n; ptr[++row] = count) {
      for (int place = 0, length = row_length(shape, row, n); place < length; place++) {
        columns[count] = column(shape, row, place, m);
        count += columns[count] >= 0 && columns[count] < m;
      }
    }
    int *col = memcpy(malloc(count * sizeof *col), columns, count * sizeof *col);
    run(trial, n, m, 1 + below(5), ptr, col);
    free(ptr), free(col);
  }
}
