// Plans offsets in one arena for extents that come and go. Each call takes constant time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct Extent {
    int64_t offset, size;
    bool free;
    struct Extent *before, *after;    // its neighbours in the arena
    struct Extent *next_free, **link; // its place in a bin
} Extent;

// Start one with `Allocator allocator = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Extent *bins[64]; // the free extents, by the power of two of their size
    Extent *top;
    int64_t size; // of the arena so far
} Allocator;

Extent *allocator_take(Allocator *allocator, int64_t size);
void allocator_give_back(Allocator *allocator, Extent *extent);
