/* Conductances to the neighbours and to the air, and the time step over a cell's heat capacity. */
#define ACROSS 0.8f
#define DOWN 0.7f
#define TO_AIR 0.02f
#define STEP 0.25f
#define AIR 0.3f

/* The temperature of a chip with insulated sides. It starts in heat[0] and ends in heat[steps % 2]. */
void hotspot(int steps, int rows, int cols, const float power[rows][cols], float heat[2][rows][cols]) {
  for (int t = 0; t < steps; t++)
    for (int y = 0; y < rows; y++)
      for (int x = 0; x < cols; x++) {
        const int north = y > 0 ? y - 1 : 0, south = y < rows - 1 ? y + 1 : rows - 1;
        const int west = x > 0 ? x - 1 : 0, east = x < cols - 1 ? x + 1 : cols - 1;
        const float here = heat[t % 2][y][x];
        heat[(t + 1) % 2][y][x] =
            here + STEP * (power[y][x] + DOWN * (heat[t % 2][north][x] + heat[t % 2][south][x] - 2 * here) +
                           ACROSS * (heat[t % 2][y][west] + heat[t % 2][y][east] - 2 * here) +
                           TO_AIR * (AIR - here));
      }
}
