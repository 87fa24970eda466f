/* The test on entry must not follow a null pointer that the source never follows.
 * recipe: parallel("i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

struct options { double *weights; };

void kernel(int n, double *a, struct options *o, double **log) {
  for (int i = 0; i < n; i++)
    if (a[i] > 100) log[i][0] = a[i] = o->weights[i];
}

int main(void) {
  double a[2] = {1, 2};
  kernel(2, a, NULL, NULL);
  printf("%g\n", a[0]);
}
