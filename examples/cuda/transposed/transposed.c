/* y += A^T x */
void transposed(int m, int n, const float A[m][n], const float x[m], float y[n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      y[j] += A[i][j] * x[i];
}
