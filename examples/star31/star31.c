#define R 5

/* Central differences of tenth order for a second derivative. */
static const double c[R + 1] = {-5269.0 / 1800, 5.0 / 3, -5.0 / 21, 5.0 / 126, -5.0 / 1008, 1.0 / 3150};

/* The Laplacian as a star of radius 5. */
void star31(int nz, int ny, int nx, const double in[nz][ny][nx], double out[nz][ny][nx]) {
  for (int z = R; z < nz - R; z++)
    for (int y = R; y < ny - R; y++)
      for (int x = R; x < nx - R; x++) {
        double sum = 3 * c[0] * in[z][y][x];
        for (int r = 1; r <= R; r++) {
          sum += c[r] * (in[z - r][y][x] + in[z + r][y][x]);
          sum += c[r] * (in[z][y - r][x] + in[z][y + r][x]);
          sum += c[r] * (in[z][y][x - r] + in[z][y][x + r]);
        }
        out[z][y][x] = sum;
      }
}
