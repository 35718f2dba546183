// Gives every buffer its offset. Those in the arena share memory when their lifetimes allow.
#ifndef STEPC_PLACE_H
#define STEPC_PLACE_H

#include "codegen/lower/lowering.h"

typedef struct {
    int64_t bytes[STORAGE_ARENA + 1];
} Placement;

static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t unit) {
    return divide_up(a, unit) * unit;
}

// Fails for a model that no machine could hold. Below that, no offset or job count overflows.
bool place_check_size(const Lowering *low, Diag *diag);

// An arena buffer is placed if some kernel's accesses list it.
void place_buffers(const Lowering *low, Placement *placement);

// What a buffer takes up, with its padding.
int64_t place_bytes(const Buffer *buffer);

#endif
