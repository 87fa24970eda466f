/* The seven-point Laplacian of a scalar field; `scale` is 1 / dx^2. */
void laplacian(int nz, int ny, int nx, double scale, const double *u, double *out) {
  for (int z = 1; z < nz - 1; z++)
    for (int y = 1; y < ny - 1; y++)
      for (int x = 1; x < nx - 1; x++) {
        const int p = (z * ny + y) * nx + x;
        out[p] = scale * (u[p - ny * nx] + u[p - nx] + u[p - 1] + u[p + 1] + u[p + nx] + u[p + ny * nx] -
                          6 * u[p]);
      }
}
