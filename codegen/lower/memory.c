// How much memory a step needs, from the lifetimes of its buffers.
#include "codegen/lower/lowering.h"

static Count *lasting_total(MemoryUse *use, const Node *node) {
    LeafKind kind = node->op == OP_LEAF ? node->attr.leaf->kind : LEAF_LITERAL;
    if (kind == LEAF_PARAMETER || kind == LEAF_BUFFER)
        return &use->parameters;
    return kind == LEAF_MOMENT ? &use->optimizer : &use->activations;
}

MemoryUse lower_memory(const Lowering *low) {
    // How the arena's contents change as each kernel starts. Sums may wrap; totals do not.
    MemoryUse *changes = ARENA_NEW(low->graph->arena, MemoryUse, low->kernels.count + 2);
    MemoryUse now = {0};
    for (int i = 0; i < low->buffers.count; i++) {
        const Buffer *buffer = low->buffers.items[i];
        Count bytes = buffer_bytes(buffer);
        if (buffer->storage == STORAGE_STORED || buffer->storage == STORAGE_INPUT)
            *lasting_total(&now, buffer->node) += bytes;
        if (buffer->storage != STORAGE_ARENA)
            continue;
        MemoryUse *born = &changes[buffer->first_writer];
        MemoryUse *dead = &changes[buffer_last_use(buffer) + 1];
        *(buffer->is_gradient ? &born->gradients : &born->activations) += bytes;
        *(buffer->is_gradient ? &dead->gradients : &dead->activations) -= bytes;
    }
    MemoryUse peak = now;
    for (int k = 0; k < low->kernels.count; k++) {
        now.gradients += changes[k].gradients;
        now.activations += changes[k].activations;
        if (now.gradients + now.activations > peak.gradients + peak.activations)
            peak = now;
    }
    return peak;
}
