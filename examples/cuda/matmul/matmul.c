/* The matrix product of the CHiLL talk, at any size. */
void matmul(int n, int c[n][n], const int a[n][n], const int b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[j][i] = c[j][i] + a[k][i] * b[j][k];
}
