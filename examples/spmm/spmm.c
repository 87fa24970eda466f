/* Y += A * X, for a matrix in compressed sparse rows and m vectors side by side. */
void spmm(int n, int m, const int *restrict ptr, const int *restrict col, const double *restrict val,
          const double (*restrict X)[m], double (*restrict Y)[m]) {
  for (int i = 0; i < n; i++)
    for (int k = ptr[i]; k < ptr[i + 1]; k++)
      for (int v = 0; v < m; v++)
        Y[i][v] += val[k] * X[col[k]][v];
}
