/* The example as one statement with the parity inside it. Pluto cannot model the test. */
void smoother(int sweeps, int nk, int nj, int ni, double a, double b, const double alpha[nk][nj][ni],
              const double beta_i[nk][nj][ni], const double beta_j[nk][nj][ni],
              const double beta_k[nk][nj][ni], const double lambda[nk][nj][ni], const double rhs[nk][nj][ni],
              double phi[restrict nk][nj][ni]) {
  for (int s = 0; s < sweeps; s++)
    for (int k = 1; k < nk - 1; k++)
      for (int j = 1; j < nj - 1; j++)
        for (int i = 1; i < ni - 1; i++)
          phi[k][j][i] =
              (i ^ j ^ k ^ s) & 1
                  ? phi[k][j][i]
                  : phi[k][j][i] -
                        lambda[k][j][i] * (a * alpha[k][j][i] * phi[k][j][i] - rhs[k][j][i] -
                                           b * (beta_i[k][j][i + 1] * (phi[k][j][i + 1] - phi[k][j][i]) -
                                                beta_i[k][j][i] * (phi[k][j][i] - phi[k][j][i - 1]) +
                                                beta_j[k][j + 1][i] * (phi[k][j + 1][i] - phi[k][j][i]) -
                                                beta_j[k][j][i] * (phi[k][j][i] - phi[k][j - 1][i]) +
                                                beta_k[k + 1][j][i] * (phi[k + 1][j][i] - phi[k][j][i]) -
                                                beta_k[k][j][i] * (phi[k][j][i] - phi[k - 1][j][i])));
}
