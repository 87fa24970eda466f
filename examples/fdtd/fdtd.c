#define COURANT 0.5

/* Maxwell's equations on Yee's staggered grid: a transverse magnetic wave in a conducting box. */
void fdtd(int steps, int n, int m, double ez[n][m], double hx[n][m], double hy[n][m]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m - 1; j++)
        hx[i][j] -= COURANT * (ez[i][j + 1] - ez[i][j]);
    for (int i = 0; i < n - 1; i++)
      for (int j = 0; j < m; j++)
        hy[i][j] += COURANT * (ez[i + 1][j] - ez[i][j]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++)
        ez[i][j] += COURANT * ((hy[i][j] - hy[i - 1][j]) - (hx[i][j] - hx[i][j - 1]));
  }
}
