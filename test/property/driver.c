/* Runs each pair of kernels on the same data and prints "NUMBER: COMPLAINT" for those that differ. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ARRAYS = 7, PICK = 5, RESULTS = 6 };

typedef void kernel_fn(int n, int m, int w, void*, void*, void*, void*, void*, void*, void*);

struct pair {
  kernel_fn *source, *transformed;
  const char* types; /* The first letter of each array's element type. */
  int is_exact;
};

#include "pairs.h"

static const char* const names[ARRAYS] = {"A", "B", "C", "x", "y", "pick", "out"};
static const int sizes[][2] = {{0, 0}, {-1, 3}, {4, 0}, {1, 1}, {2, 3}, {7, 5}, {12, 13}, {17, 9}, {34, 37}};

static size_t size_of(char type) { return type == 'd' ? 8 : type == 'u' ? 1 : 4; }
static int length_of(int array, int w) { return array < 3 ? w * w : w; }

static double element(char type, const void* data, int k) {
  if (type == 'd') return ((const double*)data)[k];
  if (type == 'f') return ((const float*)data)[k];
  return type == 'i' ? ((const int*)data)[k] : ((const unsigned char*)data)[k];
}

static void* filled(const struct pair* pair, int array, int w) {
  const char type = pair->types[array];
  void* data = malloc(length_of(array, w) * size_of(type));
  unsigned state = 77 * array + w;
  for (int k = 0; k < length_of(array, w); k++) {
    state = state * 1664525 + 1013904223;
    const int whole = 1 + (state >> 24) % 7;
    const double value = pair->is_exact ? whole : whole - (state >> 8 & 1023) / 511.0;
    if (type == 'd') ((double*)data)[k] = value;
    if (type == 'f') ((float*)data)[k] = value;
    if (type == 'i') ((int*)data)[k] = whole;
    if (type == 'u') ((unsigned char*)data)[k] = whole;
  }
  return data;
}

static void run(const struct pair* pair, kernel_fn* kernel, int n, int m, int w, void* data[ARRAYS]) {
  for (int array = 0; array < ARRAYS; array++) data[array] = filled(pair, array, w);
  kernel(n, m, w, data[0], data[1], data[2], data[3], data[4], data[PICK], data[RESULTS]);
}

/* C does not say which NaN an operation gives. */
static int are_same(double a, double b) { return memcmp(&a, &b, sizeof a) == 0 || (a != a && b != b); }

static int agree(int number, int n, int m, int threads) {
  const struct pair* pair = &pairs[number];
  const int w = 2 * (n > m ? n : m) + 12;
  void *expected[ARRAYS], *actual[ARRAYS];
  omp_set_num_threads(threads);
  run(pair, pair->source, n, m, w, expected);
  run(pair, pair->transformed, n, m, w, actual);
  for (int array = 0; array < ARRAYS; array++) {
    const char type = pair->types[array];
    const int differs = memcmp(expected[array], actual[array], length_of(array, w) * size_of(type));
    for (int k = 0; differs && k < length_of(array, w); k++) {
      const double want = element(type, expected[array], k), got = element(type, actual[array], k);
      if (are_same(want, got)) continue;
      printf("%d: n=%d m=%d w=%d threads=%d: element %d of %s is %.17g, not %.17g\n", number, n, m, w,
             threads, k, names[array], got, want);
      return 0;
    }
    free(expected[array]);
    free(actual[array]);
  }
  return 1;
}

static void check(int number) {
  alarm(20);
  for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
    if (!agree(number, sizes[k][0], sizes[k][1], 1) || !agree(number, sizes[k][0], sizes[k][1], 3)) return;
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int number = 0; number < (int)(sizeof pairs / sizeof *pairs); number++) {
    /* A process for each, so that a crash has an owner. */
    if (fork() == 0) {
      check(number);
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) printf("%d: it ended with wait status %d\n", number, status);
  }
  return 0;
}
