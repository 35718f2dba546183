// Logical tensor shapes, and the 128-bit counts that their products need.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/dtype.h"

enum { MAX_RANK = 8 };
#define MAX_ELEMENTS (INT64_C(1) << 60)

__extension__ typedef unsigned __int128 Count;

typedef struct {
    int rank;
    int64_t dim[MAX_RANK];
} Shape;

// A set of dimensions: bit d stands for dimension d.
typedef unsigned DimSet;

#define SHAPE(...) ((Shape){.rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), .dim = {__VA_ARGS__}})

// Every size is positive and their product is at most MAX_ELEMENTS, as in every node's shape.
bool shape_is_valid(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);

// The shape must be valid.
int64_t shape_size(const Shape *shape);

// The size `back` places from the end: 1 is the last. Beyond the rank it is 1, as in broadcasting.
int64_t shape_back(const Shape *shape, int back);

// NumPy's rule. False if the shapes do not broadcast. `out` may be `a` or `b`.
bool shape_broadcast(const Shape *a, const Shape *b, Shape *out);

// "[64, 256]"
const char *shape_text(Arena *arena, const Shape *shape);

// What so many elements take up, in whole bytes.
Count count_bytes(Count elements, DType dtype);

// Plain decimal digits.
const char *count_text(Arena *arena, Count count);
