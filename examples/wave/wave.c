/* (dt / dx)^2, which is stable for speeds up to 1. */
#define COURANT2 0.25

/* The acoustic wave equation. u[0] and u[1] hold the first two time levels. */
void wave(int steps, int nz, int ny, int nx, const double speed[nz][ny][nx], double u[3][nz][ny][nx]) {
  for (int t = 0; t < steps; t++) {
    const int past = t % 3, now = (t + 1) % 3, next = (t + 2) % 3;
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++)
          u[next][z][y][x] = 2 * u[now][z][y][x] - u[past][z][y][x] +
                             COURANT2 * speed[z][y][x] * speed[z][y][x] *
                                 (u[now][z - 1][y][x] + u[now][z + 1][y][x] + u[now][z][y - 1][x] +
                                  u[now][z][y + 1][x] + u[now][z][y][x - 1] + u[now][z][y][x + 1] -
                                  6 * u[now][z][y][x]);
  }
}
