/* A transpose of a matrix that is stored flat. */
void transpose(int rows, int cols, const double *in, double *out) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++)
      out[j * rows + i] = in[i * cols + j];
}
