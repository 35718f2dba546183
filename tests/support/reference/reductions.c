// The ops that combine the elements along some dimensions.
#include <math.h>

#include "tests/support/reference/reference.h"

static bool exceeds(DType dtype, Element a, Element b) {
    return dtype == DTYPE_INT64 ? a.integer > b.integer : a.real > b.real;
}

static Element identity(Reduction kind, DType dtype) {
    switch (kind) {
    case REDUCE_SUM: break;
    case REDUCE_MAX:
        return dtype == DTYPE_INT64 ? (Element){.integer = INT64_MIN}
                                    : (Element){.real = -INFINITY};
    }
    return (Element){0};
}

static Element combine(Reduction kind, DType dtype, Element a, Element b) {
    Elementwise op = kind == REDUCE_SUM ? EW_add : EW_maximum;
    if (dtype == DTYPE_INT64)
        return (Element){.integer = reference_integer(op, a.integer, b.integer, 0)};
    return (Element){.real = reference_real(op, a.real, b.real, 0)};
}

void reference_reduce(const Interpreter *run, const Node *node, Element *out) {
    Reduction kind = node->attr.reduce.kind;
    for (int64_t i = 0; i < size_of(node); i++)
        out[i] = identity(kind, node->dtype);
    for (int64_t i = 0; i < size_of(node->inputs[0]); i++) {
        Position position = position_of(node->inputs[0], i);
        Element *total = &out[offset_of(node, &position)];
        *total = combine(kind, node->dtype, *total, input_of(run, node, 0)[i]);
    }
}

// How many elements of `row` come before element `i`, when the largest is first.
static int64_t rank_in_row(DType dtype, const Element *row, int64_t n, int64_t i) {
    int64_t rank = 0;
    for (int64_t j = 0; j < n; j++)
        rank += j < i ? !exceeds(dtype, row[i], row[j]) : exceeds(dtype, row[j], row[i]);
    return rank;
}

void reference_top_k(const Interpreter *run, const Node *node, Element *out) {
    const Node *x = node->inputs[0];
    int64_t n = shape_back(&x->shape, 1), k = shape_back(&node->shape, 1);
    for (int64_t row = 0; row < size_of(x) / n; row++) {
        for (int64_t i = 0; i < n; i++) {
            int64_t rank = rank_in_row(x->dtype, input_of(run, node, 0) + row * n, n, i);
            if (rank < k)
                out[row * k + rank].integer = i;
        }
    }
}

void reference_cumsum(const Interpreter *run, const Node *node, Element *out) {
    int64_t n = shape_back(&node->shape, 1);
    for (int64_t row = 0; row < size_of(node) / n; row++) {
        double sum = 0;
        for (int64_t j = 0; j < n; j++) {
            int64_t at = row * n + (node->attr.integer ? n - 1 - j : j);
            out[at].real = sum += input_of(run, node, 0)[at].real;
        }
    }
}
