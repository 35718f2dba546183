#include "runtime/measure/ceiling.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/random.h"

enum { FMA_ROUNDS = 1 << 14, FMA_CHUNKS = 16, COLUMN_UNIT = 64, FEWEST_SWEEPS = 4 };
enum { SWEPT_BYTES = 2 << 20, LINE_BYTES = 64 }; // for each thread

struct CeilingMatrices {
    Team *team;
    long n;
    float *floats; // a, b and c
    bool borrowed;
    TileMatmul *matmul;
    long widest; // of the chunks that a thread's share is cut into
};

static size_t matrix_bytes(long n) {
    return (size_t)(n * n) * sizeof(float);
}

// Zeros would draw less power, and so run at a higher clock than real data does.
static void fill_matrices(const CeilingMatrices *matrices) {
    for (long i = 0; i < 3 * matrices->n * matrices->n; i++)
        matrices->floats[i] = random_unit(random_bits(0, (unsigned long)i)) - 0.5F;
}

CeilingMatrices *ceiling_create(Team *team, long n, Spare spare) {
    CeilingMatrices *matrices = malloc(sizeof *matrices);
    bool borrowed = spare.bytes >= 3 * matrix_bytes(n);
    float *floats = !matrices ? NULL : borrowed ? spare.memory : pages_create(3 * matrix_bytes(n));
    if (!floats) {
        free(matrices);
        return NULL;
    }
    *matrices = (CeilingMatrices){.team = team, .n = n, .floats = floats, .borrowed = borrowed};
    if (!borrowed)
        fill_matrices(matrices);
    return matrices;
}

void ceiling_destroy(CeilingMatrices *matrices) {
    if (matrices && !matrices->borrowed)
        pages_destroy(matrices->floats, 3 * matrix_bytes(matrices->n));
    free(matrices);
}

void ceiling_take_turn(CeilingMatrices *matrices) {
    if (matrices->borrowed)
        fill_matrices(matrices);
}

// The threads form the squarest grid whose columns get equal numbers of whole panels.
static void multiply_share(Worker *w, void *context) {
    const CeilingMatrices *matrices = context;
    long n = matrices->n, across = 1;
    for (long tried = 2; tried * tried <= 2L * w->count; tried++)
        if (w->count % tried == 0 && n % (tried * COLUMN_UNIT) == 0)
            across = tried;
    long down = w->count / across, cols = n / across, width = matrices->widest;
    long pieces = (cols + width - 1) / width;
    float *a = matrices->floats, *b = a + n * n, *c = b + n * n;
    w->flops = 0;
    for (long chunk = team_first_chunk(w, w->count * pieces); chunk >= 0;
         chunk = team_next_chunk(w)) {
        long share = chunk / pieces, done = chunk % pieces * width,
             left = share % across * cols + done;
        long top = n * (share / across) / down, bottom = n * (share / across + 1) / down;
        if (bottom > top)
            matrices->matmul(w, bottom - top, cols - done < width ? cols - done : width, n,
                             c + top * n + left, n, a + top * n, n, 1, b + left, n, 1);
    }
}

static void fma_share(Worker *w, void *isa) {
    w->flops = 0;
    for (long chunk = team_first_chunk(w, (long)w->count * FMA_CHUNKS); chunk >= 0;
         chunk = team_next_chunk(w))
        w->flops += ((const Isa *)isa)->fma_loop(FMA_ROUNDS);
}

static double gflops(Team *team, TeamJob *job, void *context, double seconds) {
    double flops = 0, elapsed;
    long start = clock_nanoseconds();
    do {
        team_run(team, job, context);
        for (int id = 0; id < team_size(team); id++)
            flops += (double)team_worker(team, id)->flops;
        elapsed = (double)(clock_nanoseconds() - start);
    } while (elapsed < seconds * 1e9);
    return flops / elapsed;
}

// A step gets the most out of unequal cores, so its ceiling must too. A chunk is as wide as the
// blocks that the product packs anyway.
double ceiling_native(CeilingMatrices *matrices, const Isa *isa, double seconds) {
    matrices->matmul = isa->matmul;
    matrices->widest = team_worker(matrices->team, 0)->cache_floats / 2 < RIGHT_FLOATS ? 128 : 256;
    return gflops(matrices->team, multiply_share, matrices, seconds);
}

double ceiling_openblas(CeilingMatrices *matrices, const Blas *blas, double seconds) {
    for (int id = 0; id < team_size(matrices->team); id++)
        team_worker(matrices->team, id)->blas = blas->sgemm;
    matrices->matmul = blas_matmul;
    matrices->widest = matrices->n; // it would pack the left operand again for each chunk
    return gflops(matrices->team, multiply_share, matrices, seconds);
}

double ceiling_fma(Team *team, const Isa *isa, double seconds) {
    return gflops(team, fma_share, (void *)isa, seconds);
}

// Writing also puts the pages near their worker.
static void evict_share(Worker *w, void *memory) {
    char *own = (char *)memory + (size_t)w->id * SWEPT_BYTES;
    for (char *line = own; line < own + SWEPT_BYTES; line += LINE_BYTES) {
        *line = 1;
#ifdef __x86_64__
        __builtin_ia32_clflush(line);
#else
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#endif
    }
    atomic_thread_fence(memory_order_seq_cst);
}

static void read_share(Worker *w, void *memory) {
    const volatile char *own = (char *)memory + (size_t)w->id * SWEPT_BYTES;
    for (size_t i = 0; i < SWEPT_BYTES; i += LINE_BYTES)
        (void)own[i];
}

double ceiling_bandwidth(Team *team, double seconds) {
    size_t bytes = (size_t)team_size(team) * SWEPT_BYTES;
    char *memory = pages_create(bytes);
    if (!memory)
        return NAN;
    double best = 0;
    long end = clock_nanoseconds() + (long)(seconds * 1e9);
    for (int sweeps = 0; sweeps < FEWEST_SWEEPS || clock_nanoseconds() < end; sweeps++) {
        team_run(team, evict_share, memory);
        long start = clock_nanoseconds();
        team_run(team, read_share, memory);
        best = fmax(best, (double)bytes * 1e9 / (double)(clock_nanoseconds() - start));
    }
    pages_destroy(memory, bytes);
    return best;
}
