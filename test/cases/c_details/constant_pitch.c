/* Rows a constant distance apart are independent while they fit, and can be packed in panels.
 * recipe: local jj = tile("j", 8)
 * recipe: datacopy("b", "i", {panel = {2, 8}})
 * recipe: parallel("i")
 * expect: same
 */
#include <stdio.h>

#define PITCH 64

void kernel(int n, int m, double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) a[i * PITCH + j] += a[i * PITCH + j - 1] * 0.5 + b[(i + 1) * PITCH + j];
}

int main(void) {
  static double a[600], b[700];
  for (int k = 0; k < 700; k++) b[k] = k * k % 17;
  kernel(3, 70, a, b);
  kernel(4, 21, a, b);
  for (int k = 0; k < 600; k++) printf("%.17g\n", a[k]);
}
