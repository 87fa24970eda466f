#define K 7

void convolve(int h, int w, const float weights[K][K], const float in[h + K - 1][w + K - 1], float out[h][w]) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float sum = 0;
      for (int dy = 0; dy < K; dy++)
        for (int dx = 0; dx < K; dx++)
          sum += weights[dy][dx] * in[y + dy][x + dx];
      out[y][x] = sum;
    }
}
