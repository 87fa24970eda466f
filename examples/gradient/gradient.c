/* The gradient of a scalar field, by central differences; `scale` is 1 / (2 dx). */
void gradient(int nz, int ny, int nx, double scale, const double u[nz][ny][nx], double gx[nz][ny][nx],
              double gy[nz][ny][nx], double gz[nz][ny][nx]) {
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++) {
        gx[z][y][x] = scale * (u[z][y][x + 1] - u[z][y][x - 1]);
        gy[z][y][x] = scale * (u[z][y + 1][x] - u[z][y - 1][x]);
        gz[z][y][x] = scale * (u[z + 1][y][x] - u[z - 1][y][x]);
      }
}
