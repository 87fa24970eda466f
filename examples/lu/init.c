/* A dominant diagonal keeps the factors finite. */
void lu_init(int n, double A[n][n]) {
  for (int i = 0; i < n; i++) A[i][i] = 2.0 * n;
}
