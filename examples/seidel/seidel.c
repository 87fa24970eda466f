/* Gauss-Seidel relaxation in place: each point uses the new values above it and to its left. */
void seidel(int steps, int n, int m, double u[n][m]) {
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j + 1] + u[i][j - 1]);
}
