/* The lower triangle of C += A * A^T. */
void syrk(int n, int m, double A[n][m], double C[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < m; k++)
        C[i][j] += A[i][k] * A[j][k];
}
