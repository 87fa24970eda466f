/* Spreads the random levels over the whole table. */
void bilateral_init(int nz, int ny, int nx, const void *closeness, const void *likeness, const void *in,
                    void *out) {
  float *level = (float *)in;
  for (long p = 0; p < (long)nz * ny * nx; p++) level[p] = (int)fabsf(255 * level[p]);
}
