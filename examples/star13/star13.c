/* A star of radius 2, with one weight for each distance. */
void star13(int nz, int ny, int nx, const double w[3], const double in[nz][ny][nx], double out[nz][ny][nx]) {
  for (int z = 2; z < nz - 2; z++)
    for (int y = 2; y < ny - 2; y++)
      for (int x = 2; x < nx - 2; x++)
        out[z][y][x] = w[0] * in[z][y][x] +
                       w[1] * (in[z - 1][y][x] + in[z + 1][y][x] + in[z][y - 1][x] + in[z][y + 1][x] +
                               in[z][y][x - 1] + in[z][y][x + 1]) +
                       w[2] * (in[z - 2][y][x] + in[z + 2][y][x] + in[z][y - 2][x] + in[z][y + 2][x] +
                               in[z][y][x - 2] + in[z][y][x + 2]);
}
