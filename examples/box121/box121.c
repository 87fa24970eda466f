#include <stdlib.h>

#define R 5
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* An 11 x 11 box. Offsets that are mirror images of each other share a weight. */
void box121(int ny, int nx, const double w[R + 1][R + 1], const double in[ny][nx], double out[ny][nx]) {
  for (int y = R; y < ny - R; y++)
    for (int x = R; x < nx - R; x++) {
      double sum = 0;
      for (int dy = -R; dy <= R; dy++)
        for (int dx = -R; dx <= R; dx++)
          sum += w[MIN(abs(dy), abs(dx))][MAX(abs(dy), abs(dx))] * in[y + dy][x + dx];
      out[y][x] = sum;
    }
}
