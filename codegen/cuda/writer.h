// Writes a plan as CUDA kernels and the host code that launches them. One kernel of the plan
// becomes one host function, which may launch several kernels and cuBLAS products.
//
// Tensors stay in fp32. A product reads its operands where they lie if cuBLAS can, and otherwise
// from a dense copy in work space, which is also where they are narrowed to bf16 or fp16.
#ifndef STEPC_CUDA_WRITER_H
#define STEPC_CUDA_WRITER_H

#include <inttypes.h>

#include "codegen/c/shared.h"
#include "codegen/cuda/cuda.h"

enum { WARP = 32 };

typedef struct {
    Arena *arena;
    const Lowering *low;
    int64_t chunk_elements;
    bool narrow; // operands of products have 16 bits
    Code device, host;
    LIST(const char *) kernels, places;

    const Kernel *kernel;
    int64_t work_used, work_bytes;
    bool too_large; // for cuBLAS's 32-bit sizes
} CudaWriter;

// A position in a tensor, as C expressions. NULL stands for 0.
typedef struct {
    const char *at[MAX_RANK];
} Index;

// writer.c

// Opens a kernel whose variable `i` takes each of `count` values in some thread, or with
// `per_warp`, in some warp. Returns its number.
int cuda_open(CudaWriter *cuda, const char *job, int64_t count, bool per_warp);
void cuda_close(CudaWriter *cuda);

// `first` is the two arguments that say where a chunk starts.
void cuda_launch(CudaWriter *cuda, int kernel, int64_t threads, const char *first);

// Declares the position along `dims` that `counter` stands for, when they are nested in `order`.
void cuda_take_apart(CudaWriter *cuda, const char *counter, const Shape *shape, DimSet dims,
                     Order order, Index *index);

// The same for a kernel over all of `shape`, which it opens.
int cuda_open_over(CudaWriter *cuda, const char *job, const Shape *shape, Order order,
                   Index *index);

const char *cuda_offset(const CudaWriter *cuda, const View *view, int rank, const Index *index);
const char *cuda_element(const CudaWriter *cuda, const View *view, int rank, const Index *index);

// An element of a node that is in memory, at a position of its own rank.
const char *cuda_at(const CudaWriter *cuda, const Node *node, const Index *index);

// Work space, until the next kernel of the plan. Returns its offset.
int64_t cuda_work(CudaWriter *cuda, int64_t bytes);

// The number by which a fault names the node's line.
int cuda_place(CudaWriter *cuda, const Node *node);

// The largest divisor of `total` that is at most `limit`, or 1. Chunks are equal, so that their
// sizes are constants.
int64_t cuda_chunk(int64_t total, int64_t limit);

// product.c

typedef struct {
    const char *region, *offset;
    int64_t stride, batch_stride;
    bool transposed;
} Matrix;

typedef struct {
    int64_t batch, m, n, k;
    Matrix c, a, b;
    const char *accumulate; // NULL for never
} Gemm;

// Dense matrices in work space, whose rows are aligned for tensor cores.
Matrix cuda_new_matrix(CudaWriter *cuda, int64_t batch, int64_t rows, int64_t cols,
                       bool is_operand);
const char *cuda_matrix_element(const CudaWriter *cuda, const Matrix *matrix, bool is_operand,
                                const char *batch, const char *row, const char *col);
Matrix cuda_matrix_in(const CudaWriter *cuda, const View *view, int64_t stride,
                      int64_t batch_stride);
Matrix cuda_moved(const CudaWriter *cuda, Matrix matrix, const char *elements, bool is_operand);
Matrix cuda_transposed(Matrix matrix);
void cuda_multiply(CudaWriter *cuda, Gemm product);

// Anchors that write their whole result before the steps run: product.c, window.c, attention.c
// and rows.c.
void cuda_write_matmul(CudaWriter *cuda, const Node *node);
void cuda_write_conv(CudaWriter *cuda, const Node *node);
void cuda_write_attention(CudaWriter *cuda, const Node *node);
void cuda_write_rows(CudaWriter *cuda, const Node *node);
void cuda_write_take_grad(CudaWriter *cuda, const Node *node);

// Anchors that declare one element of their result, in the steps' own kernel.
void cuda_define_pool(CudaWriter *cuda, const Node *node, const Index *index);
void cuda_define_expert(CudaWriter *cuda, const Node *node, const Index *index);
void cuda_define_take(CudaWriter *cuda, const Node *node, const Index *index);

// steps.c
bool cuda_anchor_is_apart(const Node *anchor);
void cuda_write_steps(CudaWriter *cuda);

#endif
