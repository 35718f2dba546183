#include "runtime/ceiling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/random.h"

enum { FMA_ROUNDS = 1 << 18, COLUMN_UNIT = 64, FEWEST_COPIES = 4 };

struct Ceiling {
    Team *team;
    long n;
    float *matrices; // a, b and c
    TileMatmul *matmul;
};

static size_t matrix_bytes(long n) {
    return (size_t)(n * n) * sizeof(float);
}

Ceiling *ceiling_create(Team *team, long n) {
    Ceiling *ceiling = malloc(sizeof *ceiling);
    float *matrices = ceiling ? pages_create(3 * matrix_bytes(n)) : NULL;
    if (!matrices) {
        free(ceiling);
        return NULL;
    }
    // Zeros would draw less power, and so run at a higher clock than real data does.
    for (long i = 0; i < 3 * n * n; i++)
        matrices[i] = random_unit(random_bits(0, (unsigned long)i)) - 0.5F;
    *ceiling = (Ceiling){.team = team, .n = n, .matrices = matrices};
    return ceiling;
}

void ceiling_destroy(Ceiling *ceiling) {
    if (ceiling)
        pages_destroy(ceiling->matrices, 3 * matrix_bytes(ceiling->n));
    free(ceiling);
}

// The threads form the squarest grid whose columns get equal numbers of whole panels.
static void multiply_share(Worker *w, void *context) {
    const Ceiling *ceiling = context;
    long n = ceiling->n, across = 1;
    for (long tried = 2; tried * tried <= 2L * w->count; tried++)
        if (w->count % tried == 0 && n % (tried * COLUMN_UNIT) == 0)
            across = tried;
    long down = w->count / across, cols = n / across, left = w->id % across * cols;
    long top = n * (w->id / across) / down, bottom = n * (w->id / across + 1) / down;
    float *a = ceiling->matrices, *b = a + n * n, *c = b + n * n;
    w->flops = 0;
    if (bottom > top)
        ceiling->matmul(w, bottom - top, cols, n, c + top * n + left, n, a + top * n, n, 1,
                        b + left, n, 1);
}

static void fma_share(Worker *w, void *isa) {
    w->flops = ((const Isa *)isa)->fma_loop(FMA_ROUNDS);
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

double ceiling_native(Ceiling *ceiling, const Isa *isa, double seconds) {
    ceiling->matmul = isa->matmul;
    return gflops(ceiling->team, multiply_share, ceiling, seconds);
}

double ceiling_openblas(Ceiling *ceiling, const Blas *blas, double seconds) {
    for (int id = 0; id < team_size(ceiling->team); id++)
        team_worker(ceiling->team, id)->blas = blas->sgemm;
    ceiling->matmul = blas_matmul;
    return gflops(ceiling->team, multiply_share, ceiling, seconds);
}

double ceiling_fma(Team *team, const Isa *isa, double seconds) {
    return gflops(team, fma_share, (void *)isa, seconds);
}

typedef struct {
    char *memory;
    size_t share; // a worker owns twice this many bytes
} Copy;

// Untouched pages are all one page of zeros. Touching them also puts them near their worker.
static void fill_share(Worker *w, void *context) {
    const Copy *copy = context;
    memset(copy->memory + 2 * copy->share * (size_t)w->id, 1, 2 * copy->share);
}

static void copy_share(Worker *w, void *context) {
    const Copy *copy = context;
    char *from = copy->memory + 2 * copy->share * (size_t)w->id;
    memcpy(from + copy->share, from, copy->share);
}

double ceiling_bandwidth(Team *team, size_t bytes, double seconds) {
    Copy copy = {pages_create(bytes), bytes / 2 / (size_t)team_size(team)};
    if (!copy.memory)
        return NAN;
    team_run(team, fill_share, &copy);
    double moved = 2.0 * (double)copy.share * team_size(team), best = 0;
    long end = clock_nanoseconds() + (long)(seconds * 1e9);
    for (int copies = 0; copies < FEWEST_COPIES || clock_nanoseconds() < end; copies++) {
        long start = clock_nanoseconds();
        team_run(team, copy_share, &copy);
        best = fmax(best, moved * 1e9 / (double)(clock_nanoseconds() - start));
    }
    pages_destroy(copy.memory, bytes);
    return best;
}
