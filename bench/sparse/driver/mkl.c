// MKL's inspector-executor. With BLOCK it converts to blocks of that size; with NO_HINT it does not optimise.
#include <err.h>
#include <mkl_service.h>
#include <mkl_spblas.h>

#include "version.h"

static constexpr sparse_operation_t as_is = SPARSE_OPERATION_NON_TRANSPOSE;
[[maybe_unused]] static constexpr int expected_calls = 1'000'000;
static sparse_matrix_t matrix;

static void check(sparse_status_t status) {
  if (status != SPARSE_STATUS_SUCCESS) errx(1, "MKL returned status %d", status);
}

#ifdef TRISOLVE
#define SET_HINT mkl_sparse_set_sv_hint
static const struct matrix_descr kind = {SPARSE_MATRIX_TYPE_TRIANGULAR, SPARSE_FILL_MODE_LOWER,
                                         SPARSE_DIAG_NON_UNIT};

void execute(Problem* problem) {
  check(mkl_sparse_d_trsv(as_is, 1, matrix, kind, problem->in, problem->out));
}
#else
#define SET_HINT mkl_sparse_set_mv_hint
static const struct matrix_descr kind = {SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL,
                                         SPARSE_DIAG_NON_UNIT};

void execute(Problem* problem) {
  check(mkl_sparse_d_mv(as_is, 1, matrix, kind, problem->in, 0, problem->out));
}
#endif

void release() {
  if (matrix) check(mkl_sparse_destroy(matrix));
  matrix = nullptr;
  mkl_free_buffers();
}

void inspect(Problem* problem) {
  check(mkl_sparse_d_create_csr(&matrix, SPARSE_INDEX_BASE_ZERO, problem->rows, problem->columns,
                                problem->ptr, problem->ptr + 1, problem->col, problem->val));
#ifdef BLOCK
  sparse_matrix_t rows = matrix;
  matrix = nullptr;  // MKL refuses to overwrite a handle.
  check(mkl_sparse_convert_bsr(rows, BLOCK, SPARSE_LAYOUT_ROW_MAJOR, as_is, &matrix));
  check(mkl_sparse_destroy(rows));
#endif
#ifndef NO_HINT
  check(SET_HINT(matrix, as_is, kind, expected_calls));
  check(mkl_sparse_optimize(matrix));
#endif
}

const char* format() { return ""; }
