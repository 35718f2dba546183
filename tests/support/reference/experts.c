#include "tests/support/reference/reference.h"

void reference_route(const Interpreter *run, const Node *node, Element *out) {
    int64_t n = size_of(node->inputs[0]), experts = node->attr.integer, row = 0;
    for (int64_t e = 0; e < experts; e++) {
        for (int64_t i = 0; i < n; i++) {
            if (input_of(run, node, 0)[i].integer == e) {
                out[row].integer = i;
                result_of(run, node, 1)[i].integer = row++;
            }
        }
        result_of(run, node, 2)[e + 1].integer = row;
    }
}

static int64_t expert_of(const Interpreter *run, const Node *node, int64_t row) {
    int64_t e = 0;
    while (input_of(run, node, 2)[e + 1].integer <= row)
        e++;
    return e;
}

void reference_expert_matmul(const Interpreter *run, const Node *node, Element *out) {
    int64_t k = node->inputs[0]->shape.dim[1], n = node->shape.dim[1];
    for (int64_t row = 0; row < node->shape.dim[0]; row++) {
        const Element *x = input_of(run, node, 0) + row * k;
        const Element *weight = input_of(run, node, 1) + expert_of(run, node, row) * k * n;
        for (int64_t i = 0; i < k * n; i++)
            out[row * n + i % n].real += x[i / n].real * weight[i].real;
    }
}

void reference_expert_outer(const Interpreter *run, const Node *node, Element *out) {
    int64_t m = node->shape.dim[1], n = node->shape.dim[2];
    for (int64_t row = 0; row < node->inputs[0]->shape.dim[0]; row++) {
        const Element *a = input_of(run, node, 0) + row * m, *b = input_of(run, node, 1) + row * n;
        Element *sum = out + expert_of(run, node, row) * m * n;
        for (int64_t i = 0; i < m * n; i++)
            sum[i].real += a[i / n].real * b[i % n].real;
    }
}
