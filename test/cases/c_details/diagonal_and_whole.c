/* A flat matrix is cleared as a vector, and its diagonal is reached with the stride n + 1.
 * recipe: parallel("k")
 * recipe: parallel("i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

void kernel(int n, double *a) {
  for (int k = 0; k < n * n; k++) a[k] = k;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) a[i * n + j] += i - j;
    a[i * (n + 1)] = 1;
  }
}

int main(void) {
  double a[49];
  kernel(7, a);
  for (int k = 0; k < 49; k++) printf("%.17g\n", (double)a[k]);
}
