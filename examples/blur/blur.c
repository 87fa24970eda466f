/* A 3 x 3 mean in two stages: along the rows, then down the columns. */
void blur(int height, int width, const float in[height][width], float out[height][width]) {
#pragma scop
  float across[height][width];
  for (int y = 0; y < height; y++)
    for (int x = 1; x < width - 1; x++)
      across[y][x] = (in[y][x - 1] + in[y][x] + in[y][x + 1]) * (1.0f / 3);
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++)
      out[y][x] = (across[y - 1][x] + across[y][x] + across[y + 1][x]) * (1.0f / 3);
#pragma endscop
}
