/* An r x r filter over an image that includes its border. */
void convolution(int h, int w, int r, float in[h + r - 1][w + r - 1], float weight[r][r], float out[h][w]) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int u = 0; u < r; u++)
        for (int v = 0; v < r; v++)
          out[y][x] += weight[u][v] * in[y + u][x + v];
}
