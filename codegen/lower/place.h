// Gives every buffer its offset. Those in the arena share memory when their lifetimes allow.
#pragma once

#include "codegen/lower/lowering.h"

// The plan's buffers, and then any that a target adds for use within one kernel.
typedef struct {
    LIST(const Buffer *) buffers;
    int64_t *offsets; // by buffer id: in bytes, within its storage
    int64_t bytes[STORAGE_ARENA + 1];
} Placement;

// Fails for a dtype that no target stores, and for a model that no machine could hold. Below that,
// no offset or job count overflows.
bool placement_start(Placement *placement, const Lowering *low, Diag *diag);

// Adds so many elements, of the node's dtype, that last as long as the node's kernel runs.
const Buffer *placement_add(Placement *placement, const Lowering *low, const Node *node,
                            int64_t elements);

void placement_finish(Placement *placement, const Lowering *low);

// What a buffer takes up, with its padding.
int64_t placement_bytes(const Buffer *buffer);
