static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

/* Convolves an image with any 3 x 3 mask. Beyond the border, the nearest pixel repeats. */
void filter3x3(int height, int width, const float mask[3][3], const float *in, float *out) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      float sum = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
          sum += mask[dy + 1][dx + 1] * in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
      out[y * width + x] = sum;
    }
}
