// Derives the barriers from who reads and writes where.
#include "codegen/cpu/schedule.h"

enum { MAX_UNSYNCHRONISED = 256 };

typedef struct {
    Access access;
    bool solo;
} Touch;

static bool conflict(Touch earlier, Touch later) {
    const Buffer *a = earlier.access.buffer, *b = later.access.buffer;
    return (earlier.access.writes || later.access.writes) && !(earlier.solo && later.solo) &&
           a->storage == b->storage && a->offset < b->offset + place_bytes(b) &&
           b->offset < a->offset + place_bytes(a);
}

// Addresses are compared, not buffers, so the reuse of arena memory is covered too.
void cpu_place_barriers(CpuSchedule *cpu) {
    LIST(Touch) since = {0}; // the last barrier
    for (int k = 0; k < cpu->low->kernels.count && cpu->target.threads > 1; k++) {
        Tiling *tiling = &cpu->tilings[k];
        const Kernel *kernel = tiling->kernel;
        if (k == cpu->low->prepared_count)
            since.count = 0;
        tiling->barrier = since.count > MAX_UNSYNCHRONISED;
        for (int i = 0; i < kernel->accesses.count; i++)
            for (int j = 0; j < since.count && !tiling->barrier; j++)
                tiling->barrier =
                    conflict(since.items[j], (Touch){kernel->accesses.items[i], tiling->solo});
        if (tiling->barrier)
            since.count = 0;
        for (int i = 0; i < kernel->accesses.count; i++)
            LIST_PUSH(cpu->arena, &since, (Touch){kernel->accesses.items[i], tiling->solo});
    }
}
