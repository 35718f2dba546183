// Decides how the threads share a kernel's jobs, and the reductions that cross them.
#include "codegen/cpu/schedule.h"

// Work is in elements.
enum {
    SOLO_WORK = 12000,       // about what a barrier and the moving of data between cores cost
    STEALING_WORK = 4000000, // for each thread; below it, a job's data is worth keeping on one core
};

enum {
    CHUNKS_PER_THREAD = 16,
    STREAMING_ROWS = 48,
    ELEMENTS_PER_COPIED =
        16,                // the least of the domain for each element of the chunks' partial sums
    MOST_COPIED = 1 << 18, // of those elements for each thread, which `count` leaves out
};

// Cores differ: some are smaller, and some are shared with other programs. However the chunks are
// shared out, the threads then wait for a part of the last job.
static const double straggle = 0.2;

static Count work(const Kernel *kernel) {
    Count total = 0;
    for (int s = 0; s < kernel->ops.count; s++) {
        const Cost *cost = &kernel->ops.items[s]->cost;
        total += cost->flops / 8 + cost->elementwise / 2 + cost->bytes / 8;
    }
    return total;
}

// A product of few rows or columns mostly streams one operand, and smaller jobs would cut the
// streams short.
static bool streams_an_operand(const Node *anchor) {
    for (int i = 0; anchor && anchor->cost.flops && i < 2; i++)
        if (anchor->cost.flops / 2 < (Count)shape_size(&anchor->inputs[i]->shape) * STREAMING_ROWS)
            return true;
    return false;
}

void cpu_start_sharing(const CpuSchedule *cpu, Tiling *tiling) {
    int threads = cpu->target.threads;
    Count total = work(tiling->kernel);
    bool pays =
        total / (Count)threads >= STEALING_WORK && !streams_an_operand(tiling->kernel->anchor);
    tiling->solo = threads == 1 || total < SOLO_WORK;
    if (!tiling->solo && (pays || cpu->target.always_steals))
        tiling->chunks = threads * CHUNKS_PER_THREAD;
}

double cpu_turns(const CpuSchedule *cpu, const Tiling *tiling, int64_t jobs) {
    return (double)divide_up(jobs, tiling_threads(cpu, tiling)) + (tiling->chunks ? straggle : 0);
}

static bool is_shared_reduction(const Tiling *tiling, const Node *step) {
    for (int i = 0; step->op == OP_REDUCE && i < tiling->axis_count; i++) {
        const TileAxis *axis = &tiling->axes[i];
        if (axis->dims & step->attr.reduce.dims && !axis->serial && axis_blocks(axis) > 1)
            return true;
    }
    return false;
}

static double jobs_per_turn(const CpuSchedule *cpu, const Tiling *tiling, int64_t jobs) {
    return (double)jobs / cpu_turns(cpu, tiling, jobs);
}

// Best is that one job makes each reduced element. If that leaves threads idle, each thread or
// chunk reduces its own jobs into a copy of the result, and the copies are added up afterwards.
static void split_reductions(const CpuSchedule *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    int threads = tiling_threads(cpu, tiling);
    Tiling owned = *tiling;
    int64_t copied = 0, size = shape_size(&kernel->domain);
    for (int s = 0; s < kernel->ops.count; s++) {
        const Node *step = kernel->ops.items[s];
        if (!is_shared_reduction(tiling, step))
            continue;
        copied += shape_size(&step->shape) * threads;
        for (int i = 0; i < tiling->axis_count; i++)
            owned.axes[i].serial |= (owned.axes[i].dims & step->attr.reduce.dims) != 0;
    }
    if (!copied)
        return;
    int64_t room = smaller(size / ELEMENTS_PER_COPIED, (int64_t)MOST_COPIED * threads);
    int64_t affordable = room / copied; // chunks for each thread
    if (tiling->chunks && affordable < CHUNKS_PER_THREAD)
        tiling->chunks = affordable > 1 ? threads * (int)affordable : 0;
    bool worth_copies = kernel->anchor || copied <= size;
    if (!worth_copies || jobs_per_turn(cpu, tiling, tiling_jobs(&owned)) >=
                             0.95 * jobs_per_turn(cpu, tiling, tiling_jobs(tiling)))
        *tiling = owned;
}

static Buffer *partial_buffer(CpuSchedule *cpu, Kernel *kernel, const Node *step, int copies) {
    Buffer *buffer = ARENA_NEW(cpu->arena, Buffer, 1);
    *buffer = (Buffer){.node = step,
                       .storage = STORAGE_ARENA,
                       .elements = round_up(shape_size(&step->shape), LINE_ELEMENTS) * copies,
                       .first_writer = kernel->number,
                       .last_writer = kernel->number,
                       .is_partial = true};
    LIST_PUSH(cpu->arena, &kernel->accesses, (Access){buffer, true});
    return buffer;
}

void cpu_finish_sharing(CpuSchedule *cpu, Kernel *kernel, Tiling *tiling) {
    split_reductions(cpu, tiling);
    if (tiling->chunks > tiling_jobs(tiling))
        tiling->chunks = (int)tiling_jobs(tiling);
    if (tiling->chunks <= cpu->target.threads)
        tiling->chunks = 0;
    for (int s = 0; s < kernel->ops.count; s++)
        if (is_shared_reduction(tiling, kernel->ops.items[s]))
            tiling->places[s].partial =
                partial_buffer(cpu, kernel, kernel->ops.items[s], tiling_copies(cpu, tiling));
}
