// driver MATRIX RESULT: runs one version on one matrix. It answers each word on standard input with one line.
#include <err.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "version.h"

static constexpr double sample_seconds = 0.01;
static constexpr double turn_seconds = 0.07;

static double now() {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Freed memory goes back to the system, so that an inspector pays for its page faults every time.
static double start_afresh() {
  malloc_trim(0);
  return now();
}

static double time_inspection(Problem* problem) {
  release();
  const double start = start_afresh();
  inspect(problem);
  return now() - start;
}

static double time_sample(Problem* problem) {
  const double start = start_afresh();
  for (int calls = 1;; calls++) {
    execute(problem);
    const double seconds = now() - start;
    if (seconds >= sample_seconds) return seconds / calls;
  }
}

// The first sample of a short kernel warms the caches for the others.
static double time_turn(Problem* problem) {
  double best = INFINITY;
  for (const double end = now() + turn_seconds; now() < end;) best = fmin(best, time_sample(problem));
  return best;
}

static void answer(const char* word, Problem* problem, const char* result_path) {
  if (strcmp(word, "inspect") == 0) {
    printf("%g", time_inspection(problem));
  } else if (strcmp(word, "time") == 0) {
    printf("%g", time_turn(problem));
  } else if (strcmp(word, "save") == 0) {
    execute(problem);
    save_result(problem, result_path);
  } else if (strcmp(word, "compare") == 0) {
    execute(problem);
    printf("%g", result_error(problem, result_path));
  } else if (strcmp(word, "format") == 0) {
    printf("%s", format());
  } else if (strcmp(word, "steps") == 0) {
    printf("%d", problem->steps);
  } else {
    errx(2, "unknown request: %s", word);
  }
}

int main(int count, char** arguments) {
  if (count != 3) errx(2, "usage: driver MATRIX RESULT");
  // A driver is stopped between its turns, and would not see its input end.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Problem problem = load_problem(arguments[1]);
  for (char word[16]; scanf("%15s", word) == 1;) {
    answer(word, &problem, arguments[2]);
    putchar('\n');
    fflush(stdout);
  }
}
