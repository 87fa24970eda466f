/* Each point needs the one before it and the one above and to its right, so neither loop is parallel. */
void wavefront(int n, int m, double A[n][m]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m - 1; j++)
      A[i][j] = (A[i][j] + A[i][j - 1] + A[i - 1][j + 1]) / 3;
}
