// ---- What the kernels are written in ----

#include "runtime/emitted/table.h"
#include "runtime/tile/tile.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

// An operand of a primitive: where its tile starts, and how it lies.
#define ROWS(x, apart) x, apart, 1    // row by row, so many elements apart
#define COLUMNS(x, apart) x, 1, apart // column by column
#define ROW(x) x, 0, 1                // one row, which stands for all
#define COLUMN(x) x, 1, 0             // one element for each row
#define SCALAR(x) x, 0, 0
#define STRIDED(x, row, col) x, row, col
#define MATRIX(x, apart) x, apart  // for a primitive that takes only ROWS
#define LIST_OF(x, apart) x, apart // of indices
#define NUMBER(Type, value) (&(const Type){value})

// Memory of this thread's own, by its offset in bytes.
#define TILE(offset) ((void *)(w->scratch + (offset)))

// In a small kernel, every thread takes the same run of jobs at every step. A large one's jobs are
// in chunks, which a thread that is ahead steals from one that is behind.
#define FOR_SHARE(job, jobs, share, shares)                                                       \
    for (long job = SHARE_START(jobs, share, shares), end = SHARE_START(jobs, share + 1, shares); \
         job < end; job++)
#define FOR_MY_SHARE(job, jobs) FOR_SHARE(job, jobs, w->id, w->count)
#define FOR_MY_CHUNKS(chunk, chunks) \
    for (long chunk = team_first_chunk(w, chunks); chunk >= 0; chunk = team_next_chunk(w))

__attribute__((unused)) static const UpdateRule optimizer = {
    RULE_LR, RULE_WEIGHT_DECAY, RULE_BETA1, RULE_BETA2, RULE_EPS, RULE_MOMENTUM};

// The profile shows an update apart from the kernel that it is fused into.
#define UPDATE_STARTS() (void)(w->mark && (w->mark->update -= clock_nanoseconds()))
#define UPDATE_ENDS() (void)(w->mark && (w->mark->update += clock_nanoseconds()))
