/* u += A * x and v += A^T * y. */
void mvt(int n, double A[n][n], double x[n], double y[n], double u[n], double v[n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      u[i] += A[i][j] * x[j];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      v[j] += A[i][j] * y[i];
}
