#define IN(dz, dy, dx) in[z + (dz)][y + (dy)][x + (dx)]

/* A 3 x 3 x 3 box, with one weight each for the centre, the faces, the edges and the corners. */
void box27(int nz, int ny, int nx, const double w[4], const double in[nz][ny][nx], double out[nz][ny][nx]) {
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++)
        out[z][y][x] =
            w[0] * IN(0, 0, 0) +
            w[1] * (IN(-1, 0, 0) + IN(0, -1, 0) + IN(0, 0, -1) + IN(0, 0, 1) + IN(0, 1, 0) + IN(1, 0, 0)) +
            w[2] * (IN(-1, -1, 0) + IN(-1, 0, -1) + IN(-1, 0, 1) + IN(-1, 1, 0) +
                    IN(0, -1, -1) + IN(0, -1, 1) + IN(0, 1, -1) + IN(0, 1, 1) +
                    IN(1, -1, 0) + IN(1, 0, -1) + IN(1, 0, 1) + IN(1, 1, 0)) +
            w[3] * (IN(-1, -1, -1) + IN(-1, -1, 1) + IN(-1, 1, -1) + IN(-1, 1, 1) +
                    IN(1, -1, -1) + IN(1, -1, 1) + IN(1, 1, -1) + IN(1, 1, 1));
}
