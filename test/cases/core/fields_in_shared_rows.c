/* Fields of rows that pointers lead to: one is read and two are written. In the first call a row that is
 * only read is also one that is written, which no field shows by itself.
 *
 * recipe: permute{"c", "r"}
 * recipe: parallel("c")
 * expect: same
 */
#include <stdio.h>

struct pixel {
  int red, green, blue;
};

void kernel(int rows, int columns, struct pixel **image) {
  for (int r = 0; r < rows; r++)
    for (int c = 1; c < columns; c++) {
      image[r][c].red = 3 * image[r + rows][c - 1].green + r;
      image[r][c].green += image[r][c].blue + c;
    }
}

int main(void) {
  static struct pixel cells[6][5];
  struct pixel *image[6];
  for (int call = 0; call < 2; call++) {
    for (int r = 0; r < 6; r++) {
      image[r] = cells[r];
      for (int c = 0; c < 5; c++) cells[r][c] = (struct pixel){r, r * c, r + c};
    }
    if (call == 0) image[3] = cells[2];
    kernel(3, 5, image);
    for (int r = 0; r < 6; r++)
      for (int c = 0; c < 5; c++) printf("%d %d\n", cells[r][c].red, cells[r][c].green);
  }
}
