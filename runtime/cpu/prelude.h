#include "runtime/tile/tile.h"

// The words that the kernels are written in.

#ifdef __TINYC__
#define INF 1e999
#define MAYBE_UNUSED
#else
#define INF __builtin_inf()
#define MAYBE_UNUSED __attribute__((unused))
#endif

#define KERNEL(name) static void name(MAYBE_UNUSED Worker *w, MAYBE_UNUSED const StepState *s)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

// Memory, by offsets in bytes. A tile is in this thread's own.
#define STORED(offset) ((void *)(s->region[REGION_STORED] + (offset)))
#define INPUT(offset) ((void *)(s->region[REGION_INPUT] + (offset)))
#define ARENA(offset) ((void *)(s->region[REGION_ARENA] + (offset)))
#define TILE(offset) ((void *)(w->scratch + (offset)))

// In a small kernel, every thread takes the same run of jobs at every step. A large one's jobs are
// in chunks, which a thread that is ahead takes over from one that is behind.
#define FOR_SHARE(job, jobs, share, shares)                                                       \
    for (long job = SHARE_START(jobs, share, shares), end = SHARE_START(jobs, share + 1, shares); \
         job < end; job++)
#define FOR_MY_SHARE(job, jobs) FOR_SHARE(job, jobs, w->id, w->count)
#define FOR_MY_CHUNKS(chunk, chunks) \
    for (long chunk = team_first_chunk(w, chunks); chunk >= 0; chunk = team_next_chunk(w))

// Each kernel is a profiling range. Outside the profile that costs two tests of a pointer.
#define RANGE(number, call)                               \
    do {                                                  \
        if (w->marks) {                                   \
            w->marks[number].update = 0;                  \
            w->marks[number].start = clock_nanoseconds(); \
        }                                                 \
        call;                                             \
        if (w->marks)                                     \
            w->marks[number].end = clock_nanoseconds();   \
    } while (0)
#define RUN(number, kernel) RANGE(number, kernel(w, s))
#define RUN_ALONE(number, kernel) RANGE(number, if (w->id == 0) kernel(w, s))
#define UPDATE_STARTS(number) (void)(w->marks && (w->marks[number].update -= clock_nanoseconds()))
#define UPDATE_ENDS(number) (void)(w->marks && (w->marks[number].update += clock_nanoseconds()))
