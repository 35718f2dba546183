#include "codegen/place.h"

#include "codegen/allocator.h"

enum { ALIGNMENT = 64 };
#define MAX_BYTES ((Count)1 << 52)

bool place_check_size(const Lowering *low, Diag *diag) {
    Count bytes = 0;
    for (int i = 0; i < low->buffers.count; i++)
        bytes += buffer_bytes(low->buffers.items[i], sizeof(float));
    return bytes <= MAX_BYTES ||
           diag_error(diag,
                      "the model is too large to compile: its tensors hold %s bytes; "
                      "`stepc count` can still count it",
                      count_text(low->graph->arena, bytes));
}

int64_t place_bytes(const Buffer *buffer) {
    return round_up((int64_t)buffer_bytes(buffer, sizeof(float)), ALIGNMENT);
}

void place_buffers(const Lowering *low, Placement *placement) {
    Arena *arena = low->graph->arena;
    *placement = (Placement){0};
    for (int i = 0; i < low->buffers.count; i++) {
        Buffer *buffer = low->buffers.items[i];
        if (buffer->storage == STORAGE_STORED || buffer->storage == STORAGE_INPUT) {
            buffer->offset = placement->bytes[buffer->storage];
            placement->bytes[buffer->storage] += place_bytes(buffer);
        }
    }
    Allocator allocator = {.arena = arena};
    typedef LIST(Block *) BlockList;
    BlockList *dying = ARENA_NEW(arena, BlockList, low->kernels.count + 1);
    for (int k = 0; k < low->kernels.count; k++) {
        const Kernel *kernel = low->kernels.items[k];
        for (int i = 0; i < kernel->accesses.count; i++) {
            Buffer *buffer = kernel->accesses.items[i].buffer;
            if (buffer->storage != STORAGE_ARENA || buffer->first_writer != k)
                continue;
            Block *block = allocator_take(&allocator, place_bytes(buffer));
            buffer->offset = block->offset;
            LIST_PUSH(arena, &dying[buffer_last_use(buffer)], block);
        }
        for (int i = 0; i < dying[k].count; i++)
            allocator_give_back(&allocator, dying[k].items[i]);
    }
    placement->bytes[STORAGE_ARENA] = allocator.size;
}
