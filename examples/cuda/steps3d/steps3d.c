/* Jacobi relaxation on seven points. Each step sweeps from a to b and back. */
void steps3d(int steps, int nz, int ny, int nx, float a[nz][ny][nx], float b[nz][ny][nx]) {
  for (int t = 0; t < steps; t++) {
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++)
          b[z][y][x] = 0.4f * a[z][y][x] + 0.1f * (a[z - 1][y][x] + a[z + 1][y][x] + a[z][y - 1][x] +
                                                 a[z][y + 1][x] + a[z][y][x - 1] + a[z][y][x + 1]);
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++)
          a[z][y][x] = 0.4f * b[z][y][x] + 0.1f * (b[z - 1][y][x] + b[z + 1][y][x] + b[z][y - 1][x] +
                                                 b[z][y + 1][x] + b[z][y][x - 1] + b[z][y][x + 1]);
  }
}
