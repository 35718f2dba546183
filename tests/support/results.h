// What a few steps of a model produce, from the interpreter or the compiler, and their comparison.
#pragma once

#include "tests/support/compiled.h"

// The bound of "matches PyTorch" (docs/testing.md).
#define TOLERANCE 1e-4

typedef struct {
    long step;
    Role role;
    const char *name;
    const Node *node; // for its dtype and shape
    const Element *values;
} Result;

// Each step's outputs, loss and gradients, and the parameters and buffers after it.
typedef LIST(Result) Results;

// Starts from the values that `source` holds, which must not have run yet.
Results results_of_interpreter(Interpreter *interpreter, const Compiled *source, int steps);

// Runs the steps of `wanted` and reads the same tensors. Gradients that are not kept have no
// values, and no comparison looks at them.
Results results_of_compiled(const Compiled *compiled, const Results *wanted, bool with_gradients);

// Describes the first element that is off by more than `tolerance`, or returns NULL. That is a
// share of the tensor's largest value, or of 1% of the largest among its kind if that is more.
const char *results_mismatch(Arena *arena, const Results *actual, const Results *expected,
                             double tolerance);
