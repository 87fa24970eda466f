/* A local array keeps its size and its address's type when it moves to the heap.
 * recipe: tile("i", 4)
 * expect: same
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

void kernel(int n, int m, int *a) {
  for (int i = 0; i < n; i++) {
    int counts[2048], row[m];
    memset(&counts, 0, sizeof counts);
    counts[a[i]]++;
    row[0] = counts[7];
    a[i] = row[0] + (int)(sizeof row / sizeof row[0]);
  }
}

int main(void) {
  int a[2] = {7, 8};
  kernel(2, 5, a);
  printf("%d %d\n", a[0], a[1]);
}
