/* The divergence of a vector field, by central differences; `scale` is 1 / (2 dx). */
void divergence(int nz, int ny, int nx, double scale, const double vx[nz][ny][nx],
                const double vy[nz][ny][nx], const double vz[nz][ny][nx], double out[nz][ny][nx]) {
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++)
        out[z][y][x] = scale * ((vx[z][y][x + 1] - vx[z][y][x - 1]) + (vy[z][y + 1][x] - vy[z][y - 1][x]) +
                                (vz[z + 1][y][x] - vz[z - 1][y][x]));
}
