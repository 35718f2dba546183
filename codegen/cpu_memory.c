// Gives buffers their offsets, and derives the barriers from who reads and writes where.
#include "codegen/allocator.h"
#include "codegen/cpu.h"

enum { ALIGNMENT = 64, MAX_UNSYNCHRONISED = 256 };

static int64_t padded_bytes(const Buffer *buffer) {
    return round_up((int64_t)buffer_bytes(buffer, sizeof(float)), ALIGNMENT);
}

typedef LIST(Access) AccessList;

// The kernel's own accesses, and the threads' copies of its reductions.
static AccessList all_accesses(const CpuPlan *cpu, const Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    AccessList all = {0};
    for (int i = 0; i < kernel->accesses.count; i++)
        if (kernel->accesses.items[i].buffer->storage != STORAGE_SCALAR)
            LIST_PUSH(cpu->arena, &all, kernel->accesses.items[i]);
    for (int s = 0; s < kernel->steps.count; s++)
        if (tiling->places[s].partial)
            LIST_PUSH(cpu->arena, &all, (Access){tiling->places[s].partial, true});
    return all;
}

void cpu_place_buffers(CpuPlan *cpu) {
    const Lowering *low = cpu->low;
    for (int i = 0; i < low->buffers.count; i++) {
        Buffer *buffer = low->buffers.items[i];
        if (buffer->storage == STORAGE_STORED || buffer->storage == STORAGE_INPUT) {
            buffer->offset = cpu->bytes[buffer->storage];
            cpu->bytes[buffer->storage] += padded_bytes(buffer);
        }
    }
    Allocator allocator = {.arena = cpu->arena};
    typedef LIST(Block *) BlockList;
    BlockList *dying = ARENA_NEW(cpu->arena, BlockList, low->kernels.count + 1);
    for (int k = 0; k < low->kernels.count; k++) {
        AccessList accesses = all_accesses(cpu, &cpu->tilings[k]);
        for (int i = 0; i < accesses.count; i++) {
            Buffer *buffer = accesses.items[i].buffer;
            if (buffer->storage != STORAGE_ARENA || buffer->first_writer != k)
                continue;
            Block *block = allocator_take(&allocator, padded_bytes(buffer));
            buffer->offset = block->offset;
            LIST_PUSH(cpu->arena, &dying[buffer_last_use(buffer)], block);
        }
        for (int i = 0; i < dying[k].count; i++)
            allocator_give_back(&allocator, dying[k].items[i]);
    }
    cpu->bytes[STORAGE_ARENA] = allocator.size;
}

typedef struct {
    Access access;
    bool solo;
} Touch;

static bool conflict(Touch earlier, Touch later) {
    const Buffer *a = earlier.access.buffer, *b = later.access.buffer;
    return (earlier.access.writes || later.access.writes) && !(earlier.solo && later.solo) &&
           a->storage == b->storage && a->offset < b->offset + padded_bytes(b) &&
           b->offset < a->offset + padded_bytes(a);
}

// Addresses are compared, not buffers, so the reuse of arena memory is covered too.
void cpu_place_barriers(CpuPlan *cpu) {
    LIST(Touch) since = {0}; // the last barrier
    for (int k = 0; k < cpu->low->kernels.count && cpu->target.threads > 1; k++) {
        Tiling *tiling = &cpu->tilings[k];
        AccessList accesses = all_accesses(cpu, tiling);
        if (k == cpu->low->prepared_count)
            since.count = 0;
        tiling->barrier = since.count > MAX_UNSYNCHRONISED;
        for (int i = 0; i < accesses.count; i++)
            for (int j = 0; j < since.count && !tiling->barrier; j++)
                tiling->barrier =
                    conflict(since.items[j], (Touch){accesses.items[i], tiling->solo});
        if (tiling->barrier)
            since.count = 0;
        for (int i = 0; i < accesses.count; i++)
            LIST_PUSH(cpu->arena, &since, (Touch){accesses.items[i], tiling->solo});
    }
}
