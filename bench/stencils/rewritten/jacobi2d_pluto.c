/* The example as one statement, which Pluto tiles with far less code. */
static void sweeps(int steps, int n, int m, double (*const u[2])[m]);

void jacobi2d(int steps, int n, int m, double a[n][m], double b[n][m]) {
  double (*const u[2])[m] = {a, b};
  sweeps(steps, n, m, u);
}

static void sweeps(int steps, int n, int m, double (*const u[2])[m]) {
  for (int t = 0; t < 2 * steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        u[(t + 1) % 2][i][j] = 0.2 * (u[t % 2][i - 1][j] + u[t % 2][i][j - 1] + u[t % 2][i][j] +
                                      u[t % 2][i][j + 1] + u[t % 2][i + 1][j]);
}
