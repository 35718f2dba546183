#include "tests/support/reference/reference.h"

// The statistics are inputs: attr.norm matters only to the gradient.
void reference_normalize(const Interpreter *run, const Node *node, Element *out) {
    for (int64_t i = 0; i < size_of(node); i++) {
        Position position = position_of(node, i);
        double mean = input_of(run, node, 1)[offset_of(node->inputs[1], &position)].real;
        double scale = input_of(run, node, 2)[offset_of(node->inputs[2], &position)].real;
        out[i].real = (input_of(run, node, 0)[i].real - mean) * scale;
    }
}
