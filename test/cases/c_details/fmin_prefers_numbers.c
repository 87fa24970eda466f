/* fmin ignores a NaN, in whatever order it meets it.
 * recipe: reassociate()
 * recipe: parallel("i")
 * recipe: vectorize("i")
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

double kernel(int n, const double *a) {
  double least = NAN;
  for (int i = 0; i < n; i++) least = fmin(least, a[i]);
  return least;
}

int main(void) {
  double a[37];
  for (int k = 0; k < 37; k++) a[k] = k < 9 || k % 5 == 0 ? NAN : k * 7 % 31;
  printf("%d %g %g\n", isnan(kernel(9, a)) != 0, kernel(12, a), kernel(37, a));
}
