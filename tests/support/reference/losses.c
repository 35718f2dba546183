#include <assert.h>
#include <math.h>

#include "base/ignored_target.h"
#include "tests/support/reference/reference.h"

static double log_sum_exp(const Element *x, int64_t n) {
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < n; i++)
        largest = fmax(largest, x[i].real);
    for (int64_t i = 0; i < n; i++)
        sum += exp(x[i].real - largest);
    return largest + log(sum);
}

void reference_cross_entropy(const Interpreter *run, const Node *node, Element *out) {
    int64_t n = shape_back(&node->inputs[0]->shape, 1);
    for (int64_t row = 0; row < size_of(node); row++) {
        const Element *logits = input_of(run, node, 0) + row * n;
        int64_t target = input_of(run, node, 1)[row].integer;
        if (target == IGNORED_TARGET)
            continue;
        assert(target >= 0 && target < n);
        out[row].real = log_sum_exp(logits, n) - logits[target].real;
    }
}

// The rows' losses, the third input, are only a shortcut to the softmax. This does without them.
void reference_cross_entropy_grad(const Interpreter *run, const Node *node, Element *out) {
    int64_t n = shape_back(&node->shape, 1);
    for (int64_t row = 0; row < size_of(node) / n; row++) {
        const Element *logits = input_of(run, node, 0) + row * n;
        int64_t target = input_of(run, node, 1)[row].integer;
        if (target == IGNORED_TARGET)
            continue;
        double g = input_of(run, node, 3)[row].real, log_total = log_sum_exp(logits, n);
        for (int64_t i = 0; i < n; i++)
            out[row * n + i].real = g * (exp(logits[i].real - log_total) - (i == target));
    }
}
