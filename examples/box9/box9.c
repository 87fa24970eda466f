/* A 3 x 3 box, with one weight for the centre, one for the sides and one for the corners. */
void box9(int ny, int nx, const double w[3], const double in[ny][nx], double out[ny][nx]) {
  for (int y = 1; y < ny - 1; y++)
    for (int x = 1; x < nx - 1; x++)
      out[y][x] = w[0] * in[y][x] + w[1] * (in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1]) +
                  w[2] * (in[y - 1][x - 1] + in[y - 1][x + 1] + in[y + 1][x - 1] + in[y + 1][x + 1]);
}
