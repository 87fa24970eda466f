#include <stddef.h>
#include <stdint.h>

/* Sharpens the inside of an 8-bit image, and clamps the result. */
void sharpen(size_t height, size_t width, const uint8_t *in, uint8_t *out) {
  for (size_t y = 1; y + 1 < height; y++)
    for (size_t x = 1; x + 1 < width; x++) {
      const uint8_t *row = in + y * width;
      int value = 5 * row[x] - row[x - 1] - row[x + 1] - in[(y - 1) * width + x] - in[(y + 1) * width + x];
      out[y * width + x] = value < 0 ? 0 : value > 255 ? 255 : value;
    }
}
