/* The example as one statement. For two, Pluto takes a minute and writes thousands of lines. */
static void sweeps(int steps, int nz, int ny, int nx, double (*const u[2])[ny][nx]);

void jacobi3d(int steps, int nz, int ny, int nx, double a[nz][ny][nx], double b[nz][ny][nx]) {
  double (*const u[2])[ny][nx] = {a, b};
  sweeps(steps, nz, ny, nx, u);
}

static void sweeps(int steps, int nz, int ny, int nx, double (*const u[2])[ny][nx]) {
  for (int t = 0; t < 2 * steps; t++)
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++)
          u[(t + 1) % 2][z][y][x] =
              0.4 * u[t % 2][z][y][x] +
              0.1 * (u[t % 2][z - 1][y][x] + u[t % 2][z + 1][y][x] + u[t % 2][z][y - 1][x] +
                     u[t % 2][z][y + 1][x] + u[t % 2][z][y][x - 1] + u[t % 2][z][y][x + 1]);
}
