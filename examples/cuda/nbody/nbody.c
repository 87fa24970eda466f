#include <math.h>

typedef struct { float x, y, z, mass; } Body;

/* The acceleration of each body by all others, with a softened distance. */
void nbody(int n, float softening, const Body *bodies, float pull[n][3]) {
  for (int i = 0; i < n; i++) {
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
      const float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, dz = bodies[j].z - bodies[i].z;
      const float square = dx * dx + dy * dy + dz * dz + softening;
      const float scale = bodies[j].mass / (square * sqrtf(square));
      ax += scale * dx;
      ay += scale * dy;
      az += scale * dz;
    }
    pull[i][0] = ax;
    pull[i][1] = ay;
    pull[i][2] = az;
  }
}
