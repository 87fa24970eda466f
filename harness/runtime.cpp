#include "harness/runtime.h"

namespace floe::harness {

const std::string_view kRuntimeDeclarations = R"(
typedef struct { long first, end; } floe_test_interval;

/* The value that the command line gives to a name. */
long floe_test_integer(const char *name);
floe_test_interval floe_test_interval_of(const char *path);

/* Fills `count` cells that lie `stride` bytes apart, and keeps track of them. */
void floe_test_cells(int kind, long bytes, const volatile void *first, long count, long stride);
/* The same for pointers, each of which gets the given elements and `extra` bytes after them. */
void floe_test_pointers(const volatile void *first, long count, long stride, floe_test_interval elements,
                        long element_bytes, long extra);

/* Replaces the values of those cells for which the command line names a file. The first has this subscript. */
void floe_test_supply(const char *path, long subscript, int kind, long bytes, const volatile void *first,
                      long count, long stride);

/* Whether to run again. Every run starts from the same data; after the last, the results are written. */
int floe_test_next_run(void);
void floe_test_start(void);
void floe_test_stop(void);

/* Each driver defines this. */
void floe_test_region(long index);
)";

// It brings its own prototype, since it may come before the others.
const std::string_view kExecutorTimer =
    "while (({ int floe_test_toggle_executor(void); floe_test_toggle_executor(); }))";

const std::string_view kCudaPrelude = R"(#include <cuda_runtime.h>
#include <stdlib.h>

#define FLOE_WIDE_INDICES (getenv("FLOE_SEEMS_LARGE")[0] == '1')

extern "C" void floe_test_add_device_seconds(double seconds);

template <typename Work> cudaError_t floe_test_timed(Work work) {
  cudaEvent_t start = nullptr, end = nullptr;
  float milliseconds = 0;
  cudaError_t status = cudaEventCreate(&start);
  if (status == cudaSuccess) status = cudaEventCreate(&end);
  if (status == cudaSuccess) status = cudaEventRecord(start);
  if (status == cudaSuccess) status = work();
  if (status == cudaSuccess) status = cudaEventRecord(end);
  if (status == cudaSuccess) status = cudaEventSynchronize(end);
  if (status == cudaSuccess) status = cudaEventElapsedTime(&milliseconds, start, end);
  floe_test_add_device_seconds(1e-3 * milliseconds);
  if (start) cudaEventDestroy(start);
  if (end) cudaEventDestroy(end);
  return status;
}
#define floe_timed(call) floe_test_timed([&] { return (call); })
)";

const std::string_view kRuntimeDefinitions = R"(
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

int omp_get_max_threads(void);

typedef struct { int kind; long bytes, count, stride; char *first; } Cells;
typedef struct { char *pointer, *start; long bytes; } Allocation;

static char **arguments;
static Cells *cells;
static Allocation *allocations;
static long cells_count, allocations_count, state_bytes;
static char *initial_state;
static long least_integer, integer_choices, byte_choices, has_negative_reals;
static double started, best_seconds, first_started;
static double executor_seconds, best_executor_seconds, best_inspector_seconds;
static double device_seconds, best_device_seconds;
static long runs;

static void fail(const char *what, const char *detail) {
  fprintf(stderr, "harness: %s%s\n", what, detail);
  exit(3);
}

static void *checked(void *memory) {
  if (!memory) fail("out of memory", "");
  return memory;
}

/* Room for one more element; the capacity is the next power of two. */
static void *grown(void *array, long count, size_t element_bytes) {
  return count & (count - 1) ? array : checked(realloc(array, (count ? 2 * count : 1) * element_bytes));
}

static const char *optional_argument(const char *name, const char *suffix) {
  size_t length = strlen(name);
  for (char **pair = arguments; pair[0] && pair[1]; pair += 2)
    if (!strncmp(pair[0], name, length) && !strcmp(pair[0] + length, suffix)) return pair[1];
  return NULL;
}

static const char *argument(const char *name, const char *suffix) {
  const char *value = optional_argument(name, suffix);
  if (!value) fail("no value for ", name);
  return value;
}

long floe_test_integer(const char *name) { return atol(argument(name, "")); }

floe_test_interval floe_test_interval_of(const char *path) {
  return (floe_test_interval){atol(argument(path, ":first")), atol(argument(path, ":end"))};
}

/* SplitMix64, which leaves the state of rand() to the program. */
static uint64_t random_bits(void) {
  static uint64_t state;
  uint64_t z = state += 0x9e3779b97f4a7c15u;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
  z = (z ^ z >> 27) * 0x94d049bb133111ebu;
  return z ^ z >> 31;
}

static void store_real(char *cell, long bytes, double value) {
  if (bytes == sizeof(float)) memcpy(cell, &(float){value}, sizeof(float));
  else if (bytes == sizeof(double)) memcpy(cell, &value, sizeof value);
  else *(long double *)cell = value;
}

static void store_integer(char *cell, long bytes, int64_t value) {
  if (bytes == 1) *cell = (char)value;
  else if (bytes == 2) memcpy(cell, &(int16_t){value}, 2);
  else if (bytes == 4) memcpy(cell, &(int32_t){value}, 4);
  else memcpy(cell, &value, 8);
}

static void fill_real(char *cell, long bytes) {
  double value = (int64_t)((random_bits() >> 11) + 1) * 0x1p-53;
  store_real(cell, bytes, has_negative_reals ? 2 * value - 1 : value);
}

static void fill_integer(char *cell, long bytes, int is_signed) {
  int64_t value = least_integer + (int64_t)(random_bits() % (bytes == 1 ? byte_choices : integer_choices));
  if (!is_signed && bytes > 1 && value < 0) value = -value;
  store_integer(cell, bytes, value);
}

static void fill(int kind, long bytes, char *cell) {
  switch (kind) {
    case 'b': *cell = random_bits() & 1; break;
    case 's': case 'u': fill_integer(cell, bytes, kind == 's'); break;
    case 'f': fill_real(cell, bytes); break;
    case 'c': fill_real(cell, bytes / 2); fill_real(cell + bytes / 2, bytes / 2); break;
    case 'o': *(FILE **)cell = stdout; break;
  }
}

void floe_test_cells(int kind, long bytes, const volatile void *first, long count, long stride) {
  if (count <= 0) return;
  for (long k = 0; k < count; k++) fill(kind, bytes, (char *)first + k * stride);
  state_bytes += count * bytes;
  Cells *last = cells_count ? &cells[cells_count - 1] : NULL;
  if (last && last->kind == kind && last->bytes == bytes && last->stride == stride &&
      last->first + last->count * stride == first) {
    last->count += count;
    return;
  }
  cells = grown(cells, cells_count, sizeof *cells);
  cells[cells_count++] = (Cells){kind, bytes, count, stride, (char *)first};
}

void floe_test_pointers(const volatile void *first, long count, long stride, floe_test_interval elements,
                        long element_bytes, long extra) {
  for (long k = 0; k < count; k++) {
    long bytes = (elements.end - elements.first) * element_bytes + extra;
    char *start = checked(calloc(bytes, 1));
    char *pointer = (char *)((uintptr_t)start - elements.first * element_bytes);
    memcpy((char *)first + k * stride, &pointer, sizeof pointer);
    allocations = grown(allocations, allocations_count, sizeof *allocations);
    allocations[allocations_count++] = (Allocation){pointer, start, bytes};
  }
  floe_test_cells('p', sizeof(void *), first, count, stride);
}

/* The file holds a double for each subscript in an interval. */
void floe_test_supply(const char *path, long subscript, int kind, long bytes, const volatile void *first,
                      long count, long stride) {
  const char *name = optional_argument(path, ":supply");
  if (!name) return;
  FILE *file = fopen(name, "rb");
  if (!file) fail("cannot read ", name);
  double values[1024];
  long k = atol(argument(path, ":supply-first")) - subscript;
  for (long length; (length = fread(values, sizeof *values, sizeof values / sizeof *values, file)) > 0;) {
    for (const double *value = values; value < values + length; value++, k++) {
      if (k < 0 || k >= count) continue;
      if (kind == 'f') store_real((char *)first + k * stride, bytes, *value);
      else store_integer((char *)first + k * stride, bytes, (int64_t)*value);
    }
  }
  fclose(file);
}

enum Direction { SAVE, RESTORE };

static void copy_state(char *state, enum Direction direction) {
  for (const Cells *c = cells; c < cells + cells_count; c++) {
    long pieces = c->stride == c->bytes ? 1 : c->count, bytes = c->bytes * c->count / pieces;
    for (long k = 0; k < pieces; k++, state += bytes) {
      char *memory = c->first + k * c->stride;
      memcpy(direction == SAVE ? state : memory, direction == SAVE ? memory : state, bytes);
    }
  }
}

/* A number for where a pointer leads that is the same in every process; -1 for memory of the program's own. */
static intptr_t place_of(const char *pointer) {
  for (long k = 0; k < allocations_count; k++) {
    const Allocation *a = &allocations[k];
    if (pointer == a->pointer || (pointer >= a->start && pointer <= a->start + a->bytes))
      return ((intptr_t)(k + 1) << 40) + (pointer - a->pointer);
  }
  return -1;
}

/* Writes the cells one after the other. A pointer becomes 0 if it has not changed, else its place. */
static void write_state(const char *path, char *state) {
  long offset = 0;
  for (const Cells *c = cells; c < cells + cells_count; offset += c->count * c->bytes, c++) {
    for (long k = 0; (c->kind == 'p' || c->kind == 'o') && k < c->count; k++) {
      char *now, *before;
      memcpy(&now, state + offset + k * c->bytes, sizeof now);
      memcpy(&before, initial_state + offset + k * c->bytes, sizeof before);
      memcpy(state + offset + k * c->bytes, &(intptr_t){now == before ? 0 : place_of(now)}, sizeof now);
    }
  }
  if (!*path) return;
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(state, 1, state_bytes, file) != (size_t)state_bytes || fclose(file))
    fail("cannot write ", path);
}

static void write_results(void) {
  if (*argument(":after", "")) {
    char *state = checked(malloc(state_bytes + 1));
    copy_state(state, SAVE);
    write_state(argument(":after", ""), state);
    write_state(argument(":before", ""), initial_state);
  }
  FILE *file = fopen(argument(":timing", ""), "w");
  if (!file || fprintf(file, "%.9e %d %.9e %.9e %.9e\n", best_seconds, omp_get_max_threads(), best_inspector_seconds,
                       best_executor_seconds, best_device_seconds) < 0 || fclose(file))
    fail("cannot write ", argument(":timing", ""));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

void floe_test_start(void) {
  executor_seconds = device_seconds = 0;
  started = now();
}

int floe_test_toggle_executor(void) {
  static int is_running;
  static double since;
  if (is_running) executor_seconds += now() - since;
  else since = now();
  return is_running = !is_running;
}

void floe_test_add_device_seconds(double seconds) { device_seconds += seconds; }

static void keep_best(double *best, double seconds) {
  if (runs == 0 || seconds < *best) *best = seconds;
}

void floe_test_stop(void) {
  double seconds = now() - started;
  keep_best(&best_seconds, seconds);
  keep_best(&best_executor_seconds, executor_seconds);
  keep_best(&best_inspector_seconds, seconds - executor_seconds);
  keep_best(&best_device_seconds, device_seconds);
  /* The first run on a GPU also starts its driver, and may take all the time that there is for repeats. */
  if (runs++ == 0 && device_seconds > 0) first_started = now();
}

int floe_test_next_run(void) {
  if (!initial_state) {
    initial_state = checked(malloc(state_bytes + 1));
    copy_state(initial_state, SAVE);
    first_started = now();
    return 1;
  }
  if (runs < floe_test_integer(":most-runs") && now() - first_started < 1e-3 * floe_test_integer(":milliseconds")) {
    copy_state(initial_state, RESTORE);
    return 1;
  }
  write_results();
  return 0;
}

/* Local arrays grow with the sizes, and exist twice. Linux leaves 128 MiB free below any stack. */
static void enlarge_stack(void) {
  struct rlimit limit;
  const rlim_t wanted = 120 << 20;
  if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = limit.rlim_max < wanted ? limit.rlim_max : wanted;
  setrlimit(RLIMIT_STACK, &limit);
}

int main(int count, char **words) {
  arguments = words + (count > 0);
  /* So that the line which FLOE_TRACE prints costs no system call while the clock runs. */
  if (floe_test_integer(":most-runs") > 1) setvbuf(stderr, NULL, _IOFBF, 1 << 16);
  enlarge_stack();
  least_integer = floe_test_integer(":least-integer");
  integer_choices = floe_test_integer(":integer-choices");
  byte_choices = floe_test_integer(":byte-choices");
  has_negative_reals = floe_test_integer(":negative-reals");
  floe_test_region(floe_test_integer(":region"));
  return 0;
}
)";

}  // namespace floe::harness
