/* One sweep of Jacobi's seven points. */
void sweep3d(int nz, int ny, int nx, const float a[nz][ny][nx], float b[nz][ny][nx]) {
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++)
        b[z][y][x] = 0.4f * a[z][y][x] + 0.1f * (a[z - 1][y][x] + a[z + 1][y][x] + a[z][y - 1][x] +
                                                 a[z][y + 1][x] + a[z][y][x - 1] + a[z][y][x + 1]);
}
