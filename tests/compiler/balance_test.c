// How evenly the CPU's schedule shares a step among many threads, by its own model of work. Each
// kernel lasts as long as its busiest thread, as if a barrier followed every one.
//
//   balance_test            checks the examples
//   balance_test --kernels  also lists the kernels that lose the most
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/cpu/schedule.h"
#include "driver/pipeline.h"
#include "ir/ops/op.h"
#include "runtime/step.h"
#include "tests/support/check.h"
#include "tests/support/graphs.h"
#include "tests/support/reference/reference.h"

enum { MOST_THREADS = 192, LARGE_WORK = 2000000 };

// With `packs`, each block of a product also pays for reading its operands, so a schedule cannot
// seem even by cutting slivers.
typedef struct {
    const CpuSchedule *cpu;
    const Tiling *tiling;
    bool packs;
    double work; // of the whole kernel
} Costing;

static bool is_attention(const Node *node) {
    return node && (node->op == OP_ATTENTION || node->op == OP_ATTENTION_GRAD);
}

// From the first key that the first query sees to the last that the last sees.
static int64_t keys_of_block(const Node *attention, int64_t first, int64_t last) {
    const Attention *how = attention->attr.attention;
    int64_t end = attention->inputs[1]->shape.dim[2], start = 0;
    int64_t shift = end - attention->shape.dim[2];
    while (start < end && !reference_sees(how, first + shift, start))
        start++;
    for (int64_t step = end; step; step /= 2)
        while (end - step > last + shift && !reference_sees(how, last + shift, end - step))
            end -= step;
    return end - start;
}

// Queries are numbered through all the heads.
static double queries_work(const Costing *c, int64_t at, int64_t end) {
    const Node *attention = c->tiling->kernel->anchor;
    const int64_t *q = attention->shape.dim;
    int64_t block = cpu_score_block(c->cpu, attention).rows, pairs = 0;
    for (int64_t rows; at < end; at += rows) {
        int64_t first = at % q[2];
        rows = smaller(block, smaller(q[2] - first, end - at));
        pairs += rows * keys_of_block(attention, first, first + rows - 1);
    }
    return c->work * (double)pairs / (double)(q[0] * q[1] * q[2]) /
           (double)attention->inputs[1]->shape.dim[2];
}

static double block_work(const Costing *c, int64_t job) {
    const Tiling *tiling = c->tiling;
    const Node *anchor = tiling->kernel->anchor;
    int64_t first[COUNT_OF(tiling->axes)] = {0}, extent[COUNT_OF(tiling->axes)] = {0}, head = job;
    int row = tiling->axis_count - 2;
    double share = 1;
    for (int i = row + 1; i >= 0; i--) {
        const TileAxis *axis = &tiling->axes[i];
        first[i] = axis->serial ? 0 : job % axis_blocks(axis) * axis->block;
        extent[i] = axis->serial ? axis->size : smaller(axis->block, axis->size - first[i]);
        share *= (double)extent[i] / (double)axis->size;
        job /= axis->serial ? 1 : axis_blocks(axis);
        head = i == row ? job : head;
    }
    if (is_attention(anchor)) {
        int64_t at = head * row_axis(tiling)->size + first[row];
        double heads = share * (double)(anchor->shape.dim[0] * anchor->shape.dim[1]) *
                       (double)row_axis(tiling)->size / (double)extent[row];
        return heads * queries_work(c, at, at + extent[row]);
    }
    if (tiling->is_part)
        share *= (double)tiling->axes[0].size * cpu_longest_part(tiling, tiling->axes[0].size);
    if (!c->packs || !anchor || node_class(anchor) != CLASS_PRODUCT || tiling->parts)
        return share * c->work;
    int64_t rows = smaller(extent[row], row_axis(tiling)->block);
    int64_t cols = smaller(extent[row + 1], col_axis(tiling)->block);
    double reading = cpu_block_cost(tiling, rows, cols) / (double)(rows * cols) - 1;
    return share * (c->work + reading * (double)cpu_arithmetic(anchor));
}

// A thread's or a chunk's run of jobs.
static double run_work(const Costing *c, int run, int runs) {
    const Tiling *tiling = c->tiling;
    int64_t jobs = tiling_jobs(tiling);
    double work = 0;
    for (long job = SHARE_START(jobs, run, runs); job < SHARE_START(jobs, run + 1, runs); job++)
        work += tiling->starts ? queries_work(c, tiling->starts[job], tiling->starts[job + 1])
                               : block_work(c, job);
    return work;
}

typedef struct {
    double clock;
    long first, end; // its chunks that nobody has begun
    bool done;
} Thread;

// As runtime/cpu/team.c does it, with threads of one speed. Returns -1 if none is left for it.
static long next_chunk(Thread *threads, int count, int id) {
    for (int away = 0; away < count; away = away ? 2 * away : 1) {
        Thread *owner = &threads[(id + away) % count];
        if (owner->first < owner->end)
            return away ? --owner->end : owner->first++;
    }
    return -1;
}

static double busiest_with_stealing(const Costing *c, int count) {
    Thread threads[MOST_THREADS];
    int chunks = c->tiling->chunks;
    for (int id = 0; id < count; id++)
        threads[id] = (Thread){.first = SHARE_START(chunks, id, count),
                               .end = SHARE_START(chunks, id + 1, count)};
    for (double last = 0;;) {
        Thread *next = NULL;
        for (Thread *t = threads; t < threads + count; t++)
            next = !t->done && (!next || t->clock < next->clock) ? t : next;
        if (!next)
            return last;
        long chunk = next_chunk(threads, count, (int)(next - threads));
        next->done = chunk < 0;
        next->clock += next->done ? 0 : run_work(c, (int)chunk, chunks);
        last = fmax(last, next->clock);
    }
}

static double busiest_at_jobs(const Costing *c) {
    int threads = tiling_threads(c->cpu, c->tiling);
    if (c->tiling->chunks)
        return busiest_with_stealing(c, threads);
    double most = 0;
    for (int id = 0; id < threads; id++)
        most = fmax(most, run_work(c, id, threads));
    return most;
}

// Each element of a reduction's copies is cleared, and later added, at half an element each.
static double busiest_at_partials(const CpuSchedule *cpu, const Tiling *tiling) {
    double work = 0, threads = cpu->target.threads;
    for (int op = 0; op < tiling->kernel->ops.count; op++) {
        if (!tiling->places[op].partial)
            continue;
        int64_t size = shape_size(&tiling->kernel->ops.items[op]->shape);
        int64_t piece = cpu_partial_piece(cpu, size);
        double added = ceil((double)divide_up(size, piece) / threads) * (double)piece;
        work += tiling_copies(cpu, tiling) * ((double)size / threads + added) / 2;
    }
    return work;
}

static double busiest(const CpuSchedule *cpu, const Tiling *tiling, bool packs) {
    Costing c = {cpu, tiling, packs, (double)cpu_work(tiling->kernel)};
    double work = busiest_at_partials(cpu, tiling), copied = (double)tiling->copied;
    if (!tiling->parts)
        return work + busiest_at_jobs(&c) + copied / cpu->target.threads;
    Costing parts = {cpu, tiling->parts, packs, (double)cpu_arithmetic(tiling->kernel->anchor)};
    c.work += copied - parts.work;
    return work + busiest_at_jobs(&parts) + busiest_at_jobs(&c);
}

static CpuSchedule schedule_of(const Plan *plan, CpuTarget target) {
    Diag diag = {.message.arena = plan->graph->arena};
    CpuSchedule cpu;
    require(cpu_schedule(&cpu, plan, &target, &diag), &diag);
    return cpu;
}

static bool lists_kernels;

static void list_kernel(const CpuSchedule *cpu, const Tiling *tiling, double ratio, double lost) {
    const Tiling *cut = tiling->parts ? tiling->parts : tiling;
    printf("    %4d %s (%s) %s: %.2fx, %.1f%% of the step; %ld jobs of %ld x %ld, %d chunks\n",
           tiling->kernel->number, kernel_title(cpu->arena, tiling->kernel),
           kernel_ops_text(cpu->arena, tiling->kernel),
           shape_text(cpu->arena, &tiling->kernel->domain), ratio, 100 * lost, tiling_jobs(cut),
           row_axis(cut)->block, col_axis(cut)->block, cut->chunks);
}

// The busiest threads' work, over an even share of what one thread would have.
static double unevenness(const CpuSchedule *cpu, const CpuSchedule *alone, bool packs) {
    const Lowering *low = cpu->low;
    double *shares = ARENA_NEW(cpu->arena, double, low->kernels.count), even = 0, most = 0;
    for (int k = low->prepared_count; k < low->kernels.count; k++)
        even += shares[k] = busiest(alone, &alone->tilings[k], packs) / cpu->target.threads;
    for (int k = low->prepared_count; k < low->kernels.count; k++) {
        double work = busiest(cpu, &cpu->tilings[k], packs);
        most += work;
        if (lists_kernels && work - shares[k] > even / 2000)
            list_kernel(cpu, &cpu->tilings[k], work / shares[k], (work - shares[k]) / even);
    }
    return most / even;
}

// Tiles may not divide a result into exactly so many: 9 by 7 blocks beat 9 by 8.
static void check_large_kernels_split(const CpuSchedule *cpu, const char *name) {
    for (int k = cpu->low->prepared_count; k < cpu->low->kernels.count; k++) {
        const Tiling *tiling = &cpu->tilings[k];
        int64_t jobs = tiling_jobs(tiling->parts ? tiling->parts : tiling);
        if (cpu_work(tiling->kernel) >= LARGE_WORK)
            CHECK_THAT(jobs >= cpu->target.threads * 7 / 8, "%s: kernel %d, %s %s, has %ld jobs",
                       name, k, kernel_title(cpu->arena, tiling->kernel),
                       shape_text(cpu->arena, &tiling->kernel->domain), jobs);
    }
}

// `count` knows nothing of threads, and leaves out a megabyte of copies for each, or 3%.
static void check_copies_fit(const CpuSchedule *cpu, const Plan *plan, const char *name) {
    double counted = (double)(plan->memory.parameters + plan->memory.activations);
    double room = fmax((double)cpu->target.threads * (1 << 20), counted / 32), most = 0;
    for (int k = 0; k < cpu->low->kernels.count; k++)
        most = fmax(most, (double)cpu->tilings[k].copied * sizeof(float));
    CHECK_THAT(most <= room, "%s: a kernel has %.0f bytes of copies", name, most);
}

typedef struct {
    const char *model;
    Define defines[3];
    int threads[2];
    double most, most_with_packing;
} Workload;

static Plan plan_of(Arena *arena, const Workload *workload) {
    FrontendOptions options = {.defines = workload->defines};
    while (options.define_count < 3 && workload->defines[options.define_count].name)
        options.define_count++;
    Diag diag = {.message.arena = arena};
    Model model = {0};
    Plan plan;
    require(frontend_load(arena, workload->model, &options, &model, &diag), &diag);
    require(pipeline_plan(model.graph, &(PlanOptions){.rules = &cpu_rules}, &plan, &diag), &diag);
    return plan;
}

static void check_workload(const Workload *workload, const Plan *plan, CpuTarget target) {
    CpuSchedule alone = schedule_of(plan, target);
    for (int i = 0; i < COUNT_OF(workload->threads) && workload->threads[i]; i++) {
        target.threads = workload->threads[i];
        CpuSchedule cpu = schedule_of(plan, target);
        const char *name = arena_printf(cpu.arena, "%s on %d threads, tiles %d wide",
                                        workload->model, target.threads, target.tile_columns);
        double plain = unevenness(&cpu, &alone, false), packing = unevenness(&cpu, &alone, true);
        printf("%s: %.3f, with packing %.3f\n", name, plain, packing);
        CHECK_THAT(plain <= workload->most, "%s: %.3f times an even share", name, plain);
        CHECK_THAT(packing <= workload->most_with_packing, "%s: %.3f times, with packing", name,
                   packing);
        check_copies_fit(&cpu, plan, name);
        if (target.threads == 64)
            check_large_kernels_split(&cpu, name);
    }
}

int main(int argc, char **argv) {
    static const CpuTarget avx2_and_avx512[] = {
        {.threads = 1, .tile_rows = 6, .tile_columns = 16, .cache_bytes = 512 << 10},
        {.threads = 1, .tile_rows = 6, .tile_columns = 64, .cache_bytes = 1 << 20}};
    static const Workload workloads[] = {
        {"gpt2", {{"batch", "8"}, {"seq", "512"}}, {16, 64}, 1.25, 1.25},
        {"llama", {{0}}, {16, 64}, 1.25, 1.25},
        {"resnet50", {{"batch", "32"}}, {16, 64}, 1.25, 1.25},
        {"gpt2", {{"batch", "8"}, {"seq", "512"}}, {192}, 1.25, 1.25},
        {"resnet50", {{"batch", "32"}}, {192}, 1.25, 1.25},
        {"llama", {{0}}, {2}, 1.002, 1.1},
        {"llama", {{"seq", "8192"}}, {64}, 1.25, 1.25},
        {"llama", {{"seq", "8192"}}, {192}, 1.5, 1.5}, // attention has no room for more copies
        {"vit", {{"batch", "8"}}, {16, 64}, 1.25, 1.25},
        {"resnet18", {{"batch", "1"}}, {16, 64}, 1.25, 1.25},
        {"mlp", {{"batch", "8192"}, {"width", "64"}, {"vocab", "20"}}, {16, 64}, 1.25, 1.25},
    };
    lists_kernels = argc > 1 && strcmp(argv[1], "--kernels") == 0;
    for (int i = 0; i < COUNT_OF(workloads); i++) {
        Arena *arena = arena_create();
        Plan plan = plan_of(arena, &workloads[i]);
        for (int t = 0; t < COUNT_OF(avx2_and_avx512); t++)
            check_workload(&workloads[i], &plan, avx2_and_avx512[t]);
        arena_destroy(arena);
    }
    return check_summary();
}
