/* The example without its temporaries, which would tie Pluto to one order. The first and last columns
   have statements of their own, so that gcc vectorises the rest. */
#define OLD(y, x) heat[t % 2][y][x]
#define UPDATE(x, west, east)                                                                          \
  heat[(t + 1) % 2][y][x] =                                                                            \
      OLD(y, x) +                                                                                      \
      0.25f * (power[y][x] +                                                                           \
               0.7f * (OLD(y > 0 ? y - 1 : 0, x) + OLD(y < rows - 1 ? y + 1 : y, x) - 2 * OLD(y, x)) + \
               0.8f * (OLD(y, west) + OLD(y, east) - 2 * OLD(y, x)) + 0.02f * (0.3f - OLD(y, x)))

void hotspot(int steps, int rows, int cols, const float power[restrict rows][cols],
             float heat[restrict 2][rows][cols]) {
  for (int t = 0; t < steps; t++)
    for (int y = 0; y < rows; y++) {
      UPDATE(0, 0, 1);
      for (int x = 1; x < cols - 1; x++) UPDATE(x, x - 1, x + 1);
      UPDATE(cols - 1, cols - 2, cols - 1);
    }
}
