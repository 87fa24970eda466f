/* Red-black Gauss-Seidel for a alpha phi - b div(beta grad phi) = rhs, as in a multigrid solver.
   Each sweep updates one colour. beta is given on the faces, and lambda is the inverse of the diagonal. */
void smoother(int sweeps, int nk, int nj, int ni, double a, double b, const double alpha[nk][nj][ni],
              const double beta_i[nk][nj][ni], const double beta_j[nk][nj][ni],
              const double beta_k[nk][nj][ni], const double lambda[nk][nj][ni], const double rhs[nk][nj][ni],
              double phi[nk][nj][ni]) {
#pragma scop
  double temp[nk][nj][ni];
  for (int s = 0; s < sweeps; s++) {
    /* Laplacian */
    for (int k = 1; k < nk - 1; k++)
      for (int j = 1; j < nj - 1; j++)
        for (int i = 1; i < ni - 1; i++)
          if ((i + j + k + s) % 2 == 0)
            temp[k][j][i] = beta_i[k][j][i + 1] * (phi[k][j][i + 1] - phi[k][j][i]) -
                            beta_i[k][j][i] * (phi[k][j][i] - phi[k][j][i - 1]) +
                            beta_j[k][j + 1][i] * (phi[k][j + 1][i] - phi[k][j][i]) -
                            beta_j[k][j][i] * (phi[k][j][i] - phi[k][j - 1][i]) +
                            beta_k[k + 1][j][i] * (phi[k + 1][j][i] - phi[k][j][i]) -
                            beta_k[k][j][i] * (phi[k][j][i] - phi[k - 1][j][i]);
    /* Helmholtz */
    for (int k = 1; k < nk - 1; k++)
      for (int j = 1; j < nj - 1; j++)
        for (int i = 1; i < ni - 1; i++)
          if ((i + j + k + s) % 2 == 0) temp[k][j][i] = a * alpha[k][j][i] * phi[k][j][i] - b * temp[k][j][i];
    /* Update */
    for (int k = 1; k < nk - 1; k++)
      for (int j = 1; j < nj - 1; j++)
        for (int i = 1; i < ni - 1; i++)
          if ((i + j + k + s) % 2 == 0) phi[k][j][i] -= lambda[k][j][i] * (temp[k][j][i] - rhs[k][j][i]);
  }
#pragma endscop
}
