/* No loop of the example is parallel, but the blocks on one diagonal are independent. */
enum { ROWS = 128, COLUMNS = 256 };

void seidel(int steps, int n, int m, double u[n][m]) {
  const int down = (n + ROWS - 1) / ROWS, across = (m + COLUMNS - 1) / COLUMNS;
  for (int t = 0; t < steps; t++)
    for (int diagonal = 0; diagonal < down + across - 1; diagonal++) {
#pragma omp parallel for
      for (int ii = diagonal < across ? 0 : diagonal - across + 1; ii <= (diagonal < down ? diagonal : down - 1); ii++) {
        const int top = 1 + ii * ROWS, left = 1 + (diagonal - ii) * COLUMNS;
        const int bottom = top + ROWS < n - 1 ? top + ROWS : n - 1;
        const int right = left + COLUMNS < m - 1 ? left + COLUMNS : m - 1;
        for (int i = top; i < bottom; i++)
          for (int j = left; j < right; j++)
            u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j + 1] + u[i][j - 1]);
      }
    }
}
