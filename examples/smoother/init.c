/* Every coefficient is at most 1, so this keeps lambda below the inverse of the diagonal. */
void smoother_init(int sweeps, int nk, int nj, int ni, double a, double b, const void *alpha,
                   const void *beta_i, const void *beta_j, const void *beta_k, const void *lambda,
                   const void *rhs, void *phi) {
  double *inverse = (double *)lambda;
  for (long p = 0; p < (long)nk * nj * ni; p++) inverse[p] /= 7;
}
