#include "runtime/measure/bench.h"

#include <math.h>

#include "base/units.h"

enum { LARGEST_POOL = 1 << 30 };

Bench bench_start(Arena *arena, const MeasureOptions *options, int threads, int kernel_count,
                  Diag *diag) {
    Profile empty = {.threads = threads, .kernel_count = kernel_count};
    return (Bench){.arena = arena,
                   .options = options,
                   .diag = diag,
                   .marks = ARENA_NEW(arena, Mark, (long)threads * kernel_count),
                   .result.profile = empty,
                   .result.interleaved = empty,
                   .result.ceilings = {.bandwidth = NAN, .side = options->ceiling_side}};
}

long bench_input_copies(const Bench *bench, size_t copy_bytes) {
    long copies = bench->options->input_copies;
    double bytes = (double)copies * (double)copy_bytes;
    if (copies > 1 && bytes > LARGEST_POOL) {
        diag_warn(bench->diag,
                  "--input-pool %ld would take %s, which is above 1 GiB, so one copy is used",
                  copies, units_scaled(bench->arena, bytes, "B"));
        return 1;
    }
    return copies > 1 && copy_bytes > 0 ? copies : 1;
}

void bench_keep_marks(const Bench *bench, long number, Profile *profile) {
    long count = (long)profile->threads * profile->kernel_count;
    KernelSpan *spans = ARENA_NEW(bench->arena, KernelSpan, count);
    for (long i = 0; i < count; i++)
        spans[i] = (KernelSpan){bench->marks[i].start, bench->marks[i].end, bench->marks[i].update};
    LIST_PUSH(bench->arena, &profile->steps, (ProfiledStep){number, spans});
}
