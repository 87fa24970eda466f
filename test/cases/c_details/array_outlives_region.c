/* An array declared between the loops is still there for a pointer to it.
 * recipe: reverse("i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

double kernel(int n, double *a) {
  double *p;
  for (int i = 0; i < n; i++) a[i] += 1;
  double w[n];
  p = w;
  for (int j = 0; j < n; j++) w[j] = a[j];
  return p[0];
}

int main(void) {
  double a[4] = {41};
  printf("%g\n", kernel(4, a));
}
