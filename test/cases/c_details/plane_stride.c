/* The distance between planes is a variable of its own.
 * recipe: parallel("i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

void kernel(int nx, int ny, int nz, const double *in, double *a) {
  const int plane = ny * nz;
  for (int i = 1; i < nx - 1; i++)
    for (int j = 1; j < ny - 1; j++)
      for (int k = 1; k < nz - 1; k++) {
        int c = i * plane + j * nz + k;
        a[c] = in[c - plane] + in[c + plane] + in[c - nz] + in[c + nz];
      }
}

int main(void) {
  static double in[120], a[120];
  for (int k = 0; k < 120; k++) in[k] = k * k % 17;
  kernel(4, 5, 6, in, a);
  for (int k = 0; k < 120; k++) printf("%.17g\n", (double)a[k]);
}
