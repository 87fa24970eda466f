enum { R = 6 };

/* A 13 x 13 box, whose weights depend on the squared distance from the centre. */
void box169(int ny, int nx, const double w[restrict 2 * R * R + 1], const double *restrict in,
            double *restrict out) {
  for (int y = R; y < ny - R; y++)
    for (int x = R; x < nx - R; x++) {
      double sum = 0;
      for (int dy = -R; dy <= R; dy++)
        for (int dx = -R; dx <= R; dx++)
          sum += w[dy * dy + dx * dx] * in[(y + dy) * nx + x + dx];
      out[y * nx + x] = sum;
    }
}
