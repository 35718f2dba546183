#include "codegen/lower/place.h"

#include "codegen/lower/allocator.h"

enum { ALIGNMENT = 64, SMALL_BYTES = 1 << 15 };
#define MAX_BYTES ((Count)1 << 52)

bool place_check_size(const Lowering *low, Diag *diag) {
    Count bytes = 0;
    for (int i = 0; i < low->buffers.count; i++)
        bytes += buffer_bytes(low->buffers.items[i]);
    return bytes <= MAX_BYTES ||
           diag_error(diag,
                      "the model is too large to compile: its tensors hold %s bytes; "
                      "`stepc count` can still count it",
                      count_text(low->graph->arena, bytes));
}

int64_t place_bytes(const Buffer *buffer) {
    return round_up((int64_t)buffer_bytes(buffer), ALIGNMENT);
}

// Places the buffers of at least `least` bytes and under `limit`, from `start` on. Returns their
// span.
static int64_t place_in_arena(const Lowering *low, int64_t least, int64_t limit, int64_t start) {
    Arena *arena = low->graph->arena;
    Allocator allocator = {.arena = arena};
    typedef LIST(Extent *) ExtentList;
    ExtentList *dying = ARENA_NEW(arena, ExtentList, low->kernels.count + 1);
    for (int k = 0; k < low->kernels.count; k++) {
        const Kernel *kernel = low->kernels.items[k];
        for (int i = 0; i < kernel->accesses.count; i++) {
            Buffer *buffer = kernel->accesses.items[i].buffer;
            int64_t bytes = place_bytes(buffer);
            if (buffer->storage != STORAGE_ARENA || buffer->first_writer != k || bytes < least ||
                bytes >= limit)
                continue;
            Extent *extent = allocator_take(&allocator, bytes);
            buffer->offset = start + extent->offset;
            LIST_PUSH(arena, &dying[buffer_last_use(buffer)], extent);
        }
        for (int i = 0; i < dying[k].count; i++)
            allocator_give_back(&allocator, dying[k].items[i]);
    }
    return allocator.size;
}

void place_buffers(const Lowering *low, Placement *placement) {
    *placement = (Placement){0};
    for (int i = 0; i < low->buffers.count; i++) {
        Buffer *buffer = low->buffers.items[i];
        if (buffer->storage == STORAGE_STORED || buffer->storage == STORAGE_INPUT) {
            buffer->offset = placement->bytes[buffer->storage];
            placement->bytes[buffer->storage] += place_bytes(buffer);
        }
    }
    // Small buffers that last, such as a bias's gradient, would split the holes that large ones
    // need.
    int64_t small = place_in_arena(low, 0, SMALL_BYTES, 0);
    placement->bytes[STORAGE_ARENA] = small + place_in_arena(low, SMALL_BYTES, INT64_MAX, small);
}
