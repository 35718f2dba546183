// The tile primitives: all the arithmetic that a generated step does. Each works on one thread, on
// a tile of any size, and touches nothing outside it.
//
// An operand is three arguments: a pointer, then the distances in elements to the next row and to
// the next column. A distance of 0 broadcasts. The result comes first, and may be an operand too.
// Names that end in _long work on 64-bit integers.
#pragma once

#include "runtime/step.h"

// Each instruction set's build keeps its primitives to itself; to libtcc they are external.
#ifndef PRIMITIVE
#define PRIMITIVE extern
#endif

typedef unsigned short Bf16;

#define OUT(Type, x) Type *x, long x##_row, long x##_col // NOLINT(bugprone-macro-parentheses)
#define IN(Type, x) const Type *x, long x##_row, long x##_col

#define OPERANDS_1(Type) IN(Type, a)
#define OPERANDS_2(Type) IN(Type, a), IN(Type, b)
#define OPERANDS_3(Type) IN(Type, a), IN(Type, b), IN(Type, c)
#define ELEMENTWISE(name, Type, arity) \
    PRIMITIVE void tile_##name(long rows, long cols, OUT(Type, y), OPERANDS_##arity(Type))

// y = f(a, b, c), for each row of the table of elementwise ops.
#define REAL(name, arity, ...) ELEMENTWISE(name, float, arity);
#define BOTH(name, arity, ...)       \
    ELEMENTWISE(name, float, arity); \
    ELEMENTWISE(name##_long, long, arity);
#include "base/tables/elementwise.def"
#undef REAL
#undef BOTH

PRIMITIVE void tile_cast(long rows, long cols, OUT(float, y), IN(long, a));
PRIMITIVE void tile_cast_long(long rows, long cols, OUT(long, y), IN(float, a));

// Between the type that a tile is computed in and the one that it is stored in. The second rounds x
// too, so that every reader of a tensor sees the same values.
PRIMITIVE void tile_widen(long rows, long cols, OUT(float, y), IN(Bf16, x));
PRIMITIVE void tile_narrow(long rows, long cols, OUT(Bf16, y), OUT(float, x));

// y[i, j] = first + i * row + j * col
PRIMITIVE void tile_iota_long(long rows, long cols, OUT(long, y), long first, long row, long col);

// The last three give each element's position, as for tile_iota_long.
PRIMITIVE void tile_dropout(const StepState *s, long stream, float p, long rows, long cols,
                            OUT(float, y), IN(float, x), long first, long row, long col);
PRIMITIVE void tile_random(const StepState *s, long stream, long rows, long cols, OUT(float, y),
                           long first, long row, long col);

// Folds x into y, which is broadcast along what is reduced. If `first`, y's old value is ignored.
PRIMITIVE void tile_sum(long rows, long cols, OUT(float, y), IN(float, x), int first);
PRIMITIVE void tile_sum_long(long rows, long cols, OUT(long, y), IN(long, x), int first);
PRIMITIVE void tile_max(long rows, long cols, OUT(float, y), IN(float, x), int first);

// tile_sum for a y that very many tiles add to. `carry` lies as y does, and keeps what rounding has
// left out of it so far.
PRIMITIVE void tile_sum_compensated(long rows, long cols, OUT(float, y), float *carry, IN(float, x),
                                    int first);

// An operand of an op of row_ops.def: `size` elements in each row. A result's are adjacent.
typedef struct {
    const void *at;
    long row, col, size;
    int narrow; // only the first input can be, and then its rows have at most LEFT_FLOATS
} Rows;

typedef struct {
    const char *place; // for a Fault
    long rows;
    long integer;     // the op's attribute
    Rows operands[8]; // its results, then its inputs
} RowCall;

#define ROW_OP(NAME, name, ...) PRIMITIVE void tile_##name(Worker *w, const RowCall *call);
#include "base/tables/row_ops.def"
#undef ROW_OP

// c[m, n] = a[m, k] b[k, n], which is 0 if k is. The columns of c are adjacent.
typedef void TileMatmul(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                        IN(float, b));
PRIMITIVE TileMatmul tile_matmul;

// `count` such products of matrices with at most SMALL_MATRIX elements. Each result is a row of c.
#define MATRICES(x) const float *x, long x##_apart, long x##_row, long x##_col
PRIMITIVE void tile_small_matmuls(Worker *w, long count, long m, long n, long k, float *c,
                                  long c_row, MATRICES(a), MATRICES(b));

// Mixed precision, as a set of these. Sums are always in fp32.
enum {
    NARROW_LEFT = 2, // a lies in memory as Bf16
    NARROW_RIGHT = 4,
    IN_BF16 = 8, // an operand that lies as fp32 is rounded too
};

PRIMITIVE void tile_mixed_matmul(Worker *w, int precision, long m, long n, long k, float *c,
                                 long c_row, IN(void, a), IN(void, b));

// The same product, made in pieces that are used while they are in L1. k is cut into K-panels of
// `depth`, and n into blocks of `width`. A block may have 2 RIGHT_FLOATS elements, and a K-panel of
// a transposed a three quarters of LEFT_FLOATS.
typedef struct {
    long m, n, k;
    const void *a;
    long a_row, a_col;
    const void *b;
    long b_row, b_col;
    int precision;
    long depth, width;
    long beyond;       // columns of b after the n, which the next product will probably take
    const void **held; // if not null: where products in a row note which part of a is packed
    long k_panel, col; // where it has got to
} Product;

// Sums every K-panel but the last into sums[m, n].
PRIMITIVE void tile_product_start(Worker *w, Product *p, float *sums, long sums_row);

// Moves on to the last K-panel's block at `col`.
PRIMITIVE void tile_product_columns(Worker *w, Product *p, long col);

// Completes its next rows, in order, and in multiples of a tile's 6. If there were other K-panels,
// c is their place in the sums.
PRIMITIVE void tile_product_rows(Worker *w, const Product *p, long first, long rows, float *c,
                                 long c_row);

// Asks the next product to fetch this tile into the cache while it multiplies. One that will be
// written is also taken out of the other cores' caches.
PRIMITIVE void tile_prefetch(Worker *w, long rows, long cols, const float *x, long x_row);
PRIMITIVE void tile_prefetch_to_write(Worker *w, long rows, long cols, const float *x, long x_row);
PRIMITIVE void tile_prefetch_narrow(Worker *w, long rows, long cols, const Bf16 *x, long x_row,
                                    int to_write);

// tile_matmul by way of Worker.blas.
TileMatmul blas_matmul;

// A window that slides over images x and gives images y, as in ir/ops/ops.def. Channels are
// adjacent in memory. Pairs are height and width; an image's strides are those of batch, row and
// column. A split sum passes a slide over some channels or rows, whose padding may be negative.
typedef struct {
    long batch, kernel[2], stride[2], padding[2], dilation[2];
    long x_channels, x_size[2], x_stride[3]; // the channels of one group
    long y_channels, y_size[2], y_stride[3];
    long w_stride[4]; // y's channel, x's channel, row, column
} Slide;

// Part of a result that is seen as a matrix: pixels by channels, or for a weight, its taps and
// x's channels by y's channels. Inputs are given whole.
#define BLOCK long first_row, long rows, long first_col, long cols, float *out, long out_row

PRIMITIVE void tile_conv(Worker *w, const Slide *s, BLOCK, const float *x, const float *weight);
PRIMITIVE void tile_conv_transpose(Worker *w, const Slide *s, BLOCK, const float *y,
                                   const float *weight);
PRIMITIVE void tile_conv_weight_grad(Worker *w, const Slide *s, BLOCK, const float *x,
                                     const float *y);
PRIMITIVE void tile_avg_pool(const Slide *s, BLOCK, const float *x);
PRIMITIVE void tile_avg_pool_grad(const Slide *s, BLOCK, const float *y);
PRIMITIVE void tile_max_pool(const Slide *s, BLOCK, const float *x);
PRIMITIVE void tile_max_pool_tap(const Slide *s, BLOCK, const float *x);

// `taps` lies as y does.
PRIMITIVE void tile_max_pool_grad(const Slide *s, BLOCK, const float *y, const float *taps);

// How one of attention's operands lies.
typedef struct {
    long row, col;
    int narrow;
} HeadLayout;

// Attention in one head, as in ir/graph.h.
typedef struct {
    long queries, keys, dim, value_dim;
    long block, score_row; // scratch memory holds this many rows of scores, so far apart
    long causal, window, document, chunk;
    float scale, softcap;
    HeadLayout q, k, v, bias, sink, g;
    int precision; // 0 or IN_BF16
} Heads;

// At most one block of queries, from `first`. `bias` and `sink` may be null.
PRIMITIVE void tile_attention(Worker *w, const Heads *h, float *scratch, long first, long rows,
                              float *out, long out_row, const void *q, const void *k, const void *v,
                              const float *bias, const float *sink);

// A head's gradients, each row-major, from `count` of its queries: their own rows, and their part
// of the sums dk and dv. `bias_grad` may be null, and `sink_grads` has one for each query if there
// is a sink. It needs two blocks of scratch, or three with a cap.
PRIMITIVE void tile_attention_grad(Worker *w, const Heads *h, float *scratch, long start,
                                   long count, float *dq, float *dk, float *dv, float *bias_grad,
                                   float *sink_grads, const void *q, const void *k, const void *v,
                                   const float *bias, const float *sink, const void *g);

// y[i, :] = table[ids[i], :]. An id outside 0..count is a Fault at `place`.
PRIMITIVE void tile_take(Worker *w, const char *place, long rows, long cols, OUT(float, y),
                         IN(float, table), long count, const long *ids, long ids_row);
PRIMITIVE void tile_take_long(Worker *w, const char *place, long rows, long cols, OUT(long, y),
                              IN(long, table), long count, const long *ids, long ids_row);
PRIMITIVE void tile_take_narrow(Worker *w, const char *place, long rows, long cols, OUT(float, y),
                                IN(Bf16, table), long count, const long *ids, long ids_row);

// y[i, :] = the sum of the g[t, :] with ids[t] == first + i, over `count` ids, but for `skipped`
PRIMITIVE void tile_take_grad(long rows, long cols, OUT(float, y), long first, IN(float, g),
                              long count, const long *ids, long ids_row, long skipped);

// A zero is a Fault at `place`.
PRIMITIVE void tile_check_divisor(Worker *w, const char *place, long rows, long cols, IN(long, x));

typedef struct {
    double lr, weight_decay, beta1, beta2, eps, momentum;
} UpdateRule;

// PyTorch's updates. The moments lie as the parameter p does; `velocity` may be null.
PRIMITIVE void tile_adamw(long rows, long cols, OUT(float, p), IN(float, g), float *m, float *v,
                          const UpdateRule *rule, const float *correction);
PRIMITIVE void tile_sgd(long rows, long cols, OUT(float, p), IN(float, g), float *velocity,
                        const UpdateRule *rule, const float *correction);
