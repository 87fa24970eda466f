/* Counters that are global variables count like any others, and end with their last values.
 * recipe: permute{"j", "i"}
 * recipe: parallel("j")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

int i, j;

void kernel(int n, double *a) {
  for (i = 0; i < n; i++)
    for (j = 0; j < 5; j++) a[i * 5 + j] = i - 0.5 * j;
}

int main(void) {
  double a[15];
  kernel(3, a);
  printf("%d %d\n", i, j);
  for (int k = 0; k < 15; k++) printf("%.17g\n", (double)a[k]);
}
