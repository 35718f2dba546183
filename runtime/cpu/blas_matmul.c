// The matrix product of `--gemm openblas`.
#include <limits.h>
#include <string.h>

#include "base/rounding.h"
#include "runtime/tile/tile.h"

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112, PIECE = 256 };

typedef void Sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                   const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                   int c_stride);

typedef struct {
    const float *data;
    int form, stride;
} BlasMatrix;

// BLAS wants one stride of 1, and another that fits an int and does not overlap. Else, no data.
static BlasMatrix blas_view(long rows, long cols, IN(float, x)) {
    if ((x_col == 1 || cols == 1) && (x_row >= cols || rows == 1) && x_row <= INT_MAX)
        return (BlasMatrix){x, AS_IS, (int)(rows == 1 ? cols : x_row)};
    if ((x_row == 1 || rows == 1) && x_col >= rows && x_col <= INT_MAX)
        return (BlasMatrix){x, TRANSPOSED, (int)x_col};
    return (BlasMatrix){0};
}

static BlasMatrix blas_copy(float *to, long rows, long cols, IN(float, x)) {
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < cols; j++)
            to[i * cols + j] = x[i * x_row + j * x_col];
    return (BlasMatrix){to, AS_IS, (int)cols};
}

static void blas_call(Worker *w, long m, long n, long k, float *c, long c_row, BlasMatrix a,
                      BlasMatrix b, float beta) {
    Sgemm *sgemm;
    memcpy(&sgemm, &w->blas, sizeof sgemm);
    sgemm(ROW_MAJOR, a.form, b.form, (int)m, (int)n, (int)k, 1, a.data, a.stride, b.data, b.stride,
          beta, c, (int)(m == 1 ? n : c_row));
    w->flops += 2 * m * n * k;
}

void blas_matmul(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                 IN(float, b)) {
    BlasMatrix left = blas_view(m, k, a, a_row, a_col), right = blas_view(k, n, b, b_row, b_col);
    for (long i = 0; i < m && k == 0; i++)
        memset(c + i * c_row, 0, (size_t)n * sizeof(float));
    if (k > 0 && left.data && right.data && (m | n | k | c_row) <= INT_MAX) {
        blas_call(w, m, n, k, c, c_row, left, right, 0);
        return;
    }
    // Broadcast or doubly strided operands go through dense copies, a piece at a time.
    long height = c_row <= INT_MAX ? PIECE : 1;
    for (long i = 0; i < m; i += height) {
        for (long j = 0; j < n; j += PIECE) {
            for (long p = 0; p < k; p += PIECE) {
                long rows = height == 1 ? 1 : smaller(PIECE, m - i);
                long cols = smaller(PIECE, n - j), depth = smaller(PIECE, k - p);
                left = blas_copy(w->packing, rows, depth, a + i * a_row + p * a_col, a_row, a_col);
                right = blas_copy(w->packing + (long)PIECE * PIECE, depth, cols,
                                  b + p * b_row + j * b_col, b_row, b_col);
                blas_call(w, rows, cols, depth, c + i * c_row + j, c_row, left, right, p ? 1 : 0);
            }
        }
    }
}
