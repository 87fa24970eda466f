/* Prints the bytes a second that a copy reads and writes, with the better of plain and non-temporal stores. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#if defined __AVX__
#include <immintrin.h>
typedef __m256d vector;
#define stream(place, value) _mm256_stream_pd((double *)(place), value)
#elif defined __SSE2__
#include <emmintrin.h>
typedef __m128d vector;
#define stream(place, value) _mm_stream_pd((double *)(place), value)
#else
typedef double vector __attribute__((vector_size(16)));
#define stream(place, value) (*(place) = (value))
#endif

enum { BYTES = 160 << 20, COUNT = BYTES / sizeof(vector), RUNS = 40 };

int main(void) {
  vector *from = aligned_alloc(64, BYTES), *to = aligned_alloc(64, BYTES);
  if (!from || !to) return 1;
#pragma omp parallel for
  for (long k = 0; k < COUNT; k++) from[k] = to[k] = (vector){(double)k};

  double best = 0;
  for (int run = 0; run < RUNS; run++) {
    const double start = omp_get_wtime();
    if (run % 2) {
#pragma omp parallel for
      for (long k = 0; k < COUNT; k++) stream(&to[k], from[k]);
    } else {
      /* The addition keeps the compiler from calling memcpy. */
#pragma omp parallel for
      for (long k = 0; k < COUNT; k++) to[k] = from[k] + 1;
    }
    const double rate = 2.0 * BYTES / (omp_get_wtime() - start);
    if (rate > best) best = rate;
  }
  printf("%.0f\n", best);
}
