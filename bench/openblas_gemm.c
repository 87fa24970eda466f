// The function of examples/gemm, computed by OpenBLAS.
#include <cblas.h>

void gemm(int m, int n, int p, double A[m][p], double B[p][n], double C[m][n]) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, p, 1.0, &A[0][0], p, &B[0][0], n, 1.0, &C[0][0], n);
}
