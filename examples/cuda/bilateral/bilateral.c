#include <math.h>

#define R 2

float closeness[2 * R + 1][2 * R + 1][2 * R + 1];
float likeness[256];

/* Smooths a volume of grey levels from 0 to 255, and keeps its edges: a neighbour counts for less
   the further away it is, and the more its level differs. */
void bilateral(int nz, int ny, int nx, const float in[nz][ny][nx], float out[nz][ny][nx]) {
  for (int z = R; z < nz - R; z++)
    for (int y = R; y < ny - R; y++)
      for (int x = R; x < nx - R; x++) {
        float sum = 0, weights = 0;
        for (int dz = -R; dz <= R; dz++)
          for (int dy = -R; dy <= R; dy++)
            for (int dx = -R; dx <= R; dx++) {
              const float level = in[z + dz][y + dy][x + dx];
              const float weight =
                  closeness[dz + R][dy + R][dx + R] * likeness[(int)fabsf(level - in[z][y][x])];
              sum += weight * level;
              weights += weight;
            }
        out[z][y][x] = sum / weights;
      }
}
