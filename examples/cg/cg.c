/* Solves A * x = b by conjugate gradients, until |r| <= tolerance * |b|. Returns the steps taken. */
int cg(int n, const int *ptr, const int *col, const double *val, const double *b, double *x, double *r,
       double *p, double *q, double tolerance, int most_steps) {
  double rr = 0;
  for (int i = 0; i < n; i++) {
    x[i] = 0;
    r[i] = b[i];
    p[i] = b[i];
    rr += b[i] * b[i];
  }
  double enough = tolerance * tolerance * rr;
  int steps = 0;
  while (steps < most_steps && rr > enough) {
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int k = ptr[i]; k < ptr[i + 1]; k++)
        sum += val[k] * p[col[k]];
      q[i] = sum;
    }
    double pq = 0;
    for (int i = 0; i < n; i++)
      pq += p[i] * q[i];
    double alpha = rr / pq;
    double next_rr = 0;
    for (int i = 0; i < n; i++) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
      next_rr += r[i] * r[i];
    }
    double beta = next_rr / rr;
    for (int i = 0; i < n; i++)
      p[i] = r[i] + beta * p[i];
    rr = next_rr;
    steps++;
  }
  return steps;
}
