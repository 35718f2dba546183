// Limits of the CPU's primitives that generated code must keep to.
#pragma once

enum {
    MOST_QUERIES = 192, // in a block of attention
    SPARE_SCORES = 15, // after each row of that block's scores, so that whole vectors can be stored
    SMALL_MATRIX = 64, // the most elements of each operand, in a list of small products
};
