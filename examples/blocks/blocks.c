/* y += A * x, for a matrix in compressed rows whose entries come in small dense blocks. */
void blocks(int n, const int *index, const int *col, const double *a, const double *x, double *y) {
  for (int i = 0; i < n; i++)
    for (int j = index[i]; j < index[i + 1]; j++)
      y[i] += a[j] * x[col[j]];
}
