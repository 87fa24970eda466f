/* Solves L * x = b, for a lower triangle in compressed sparse rows that each end with the diagonal. */
void trisolve(int n, const int *ptr, const int *col, const double *val, const double *b, double *x) {
  for (int i = 0; i < n; i++) {
    double sum = b[i];
    for (int k = ptr[i]; k < ptr[i + 1] - 1; k++)
      sum -= val[k] * x[col[k]];
    x[i] = sum / val[ptr[i + 1] - 1];
  }
}
