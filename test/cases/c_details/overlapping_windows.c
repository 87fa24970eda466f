/* Windows of an array that is only read may overlap, or run backwards, but not into the output.
 * recipe: parallel("i")
 * recipe: datacopy("x", "i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

void kernel(int n, int step, int width, const float *x, float *a) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < width; k++) a[i] += (k + 1) * x[i * step + k];
}

int main(void) {
  float a[60];
  for (int k = 0; k < 60; k++) a[k] = k * k % 17;
  kernel(9, -2, 3, a + 24, a);
  kernel(9, 2, 3, a, a + 18);
  kernel(9, -2, 3, a + 50, a);
  kernel(9, 2, 3, a + 20, a);
  for (int k = 0; k < 60; k++) printf("%.17g\n", (double)a[k]);
}
