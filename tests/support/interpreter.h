// The oracle: a plain interpreter of the unfused graph, in double precision. It shares no
// arithmetic with the compiler. The ops themselves are in reference/.
#pragma once

#include "ir/graph.h"

enum { TEST_SEED = 7 }; // for the interpreter and the compiled step alike

// Tensors are row-major arrays of these.
typedef union {
    double real;
    int64_t integer;
} Element;

typedef struct {
    const Graph *graph;
    long step;            // the last one that ran, from 1
    bool rounds_to_float; // after every node, which shows how much rounding matters to a model
    Element **values;     // by node id: what the last step computed, or for a leaf what it read
    Element **stored;     // by node id: what the next step reads from a leaf
} Interpreter;

// Constant and literal leaves get their values. The caller sets the random ones in `stored`.
Interpreter *interpreter_create(const Graph *graph);

// Every index must be in range.
void interpreter_step(Interpreter *interpreter);

// One row of elementwise.def. Only the rows marked BOTH have an integer form.
double reference_real(Elementwise op, double a, double b, double c);
int64_t reference_integer(Elementwise op, int64_t a, int64_t b, int64_t c);
