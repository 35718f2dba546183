// Plans offsets in one arena for blocks that come and go. Each call takes constant time.
#ifndef STEPC_ALLOCATOR_H
#define STEPC_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct Block {
    int64_t offset, size;
    bool free;
    struct Block *before, *after;    // its neighbours in the arena
    struct Block *next_free, **link; // its place in a bin
} Block;

// Start one with `Allocator allocator = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Block *bins[64]; // the free blocks, by the power of two of their size
    Block *top;
    int64_t size; // of the arena so far
} Allocator;

Block *allocator_take(Allocator *allocator, int64_t size);
void allocator_give_back(Allocator *allocator, Block *block);

#endif
