#define R 2

/* A 5 x 5 x 5 box, whose weights depend on the squared distance from the centre. */
void box125(int nz, int ny, int nx, const double w[restrict 3 * R * R + 1],
            const double in[restrict nz][ny][nx], double out[restrict nz][ny][nx]) {
  for (int z = R; z < nz - R; z++)
    for (int y = R; y < ny - R; y++)
      for (int x = R; x < nx - R; x++) {
        double sum = 0;
        for (int dz = -R; dz <= R; dz++)
          for (int dy = -R; dy <= R; dy++)
            for (int dx = -R; dx <= R; dx++)
              sum += w[dz * dz + dy * dy + dx * dx] * in[z + dz][y + dy][x + dx];
        out[z][y][x] = sum;
      }
}
