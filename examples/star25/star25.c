#define R 4
#define AT(z, y, x) (((z) * ny + (y)) * nx + (x))

/* A star of radius 4, with one weight for each distance. */
void star25(int nz, int ny, int nx, const double *w, const double *in, double *out) {
  for (int z = R; z < nz - R; z++)
    for (int y = R; y < ny - R; y++)
      for (int x = R; x < nx - R; x++) {
        double sum = w[0] * in[AT(z, y, x)];
        for (int r = 1; r <= R; r++)
          sum += w[r] * (in[AT(z - r, y, x)] + in[AT(z + r, y, x)] + in[AT(z, y - r, x)] +
                         in[AT(z, y + r, x)] + in[AT(z, y, x - r)] + in[AT(z, y, x + r)]);
        out[AT(z, y, x)] = sum;
      }
}
