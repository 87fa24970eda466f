/* The example with its time levels written out, so that Pluto sees them. */
void wave(int steps, int nz, int ny, int nx, const double speed[restrict nz][ny][nx],
          double u[restrict 3][nz][ny][nx]) {
  for (int t = 0; t < steps; t++)
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++)
          u[(t + 2) % 3][z][y][x] =
              2 * u[(t + 1) % 3][z][y][x] - u[t % 3][z][y][x] +
              0.25 * speed[z][y][x] * speed[z][y][x] *
                  (u[(t + 1) % 3][z - 1][y][x] + u[(t + 1) % 3][z + 1][y][x] + u[(t + 1) % 3][z][y - 1][x] +
                   u[(t + 1) % 3][z][y + 1][x] + u[(t + 1) % 3][z][y][x - 1] + u[(t + 1) % 3][z][y][x + 1] -
                   6 * u[(t + 1) % 3][z][y][x]);
}
