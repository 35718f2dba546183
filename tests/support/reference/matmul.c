#include "tests/support/reference/reference.h"

void reference_matmul(const Interpreter *run, const Node *node, Element *out) {
    const Shape *left = &node->inputs[0]->shape, *right = &node->inputs[1]->shape;
    int64_t m = shape_back(left, 2), k = shape_back(left, 1), n = shape_back(right, 1);
    for (int64_t row = 0; row < size_of(node) / n; row++) {
        int64_t batch = right->rank == 2 ? 0 : row / m;
        const Element *a = input_of(run, node, 0) + row * k;
        const Element *b = input_of(run, node, 1) + batch * k * n;
        for (int64_t p = 0; p < k; p++)
            for (int64_t column = 0; column < n; column++)
                out[row * n + column].real += a[p].real * b[p * n + column].real;
    }
}
