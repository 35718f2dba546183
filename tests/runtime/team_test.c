// Work stealing: each chunk is taken exactly once, and a thread that is held up is relieved of its
// run.
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/cpu/team.h"
#include "tests/support/check.h"

enum { LOOPS = 400, MOST_CHUNKS = 150, RUN = 5 };

// The loops differ in size, from none up. With no barrier, threads drift into different ones.
static void take_everything(Worker *w, void *context) {
    atomic_int(*taken)[MOST_CHUNKS] = context;
    for (int loop = 0; loop < LOOPS; loop++) {
        for (long chunk = team_first_chunk(w, loop % MOST_CHUNKS); chunk >= 0;
             chunk = team_next_chunk(w)) {
            taken[loop][chunk]++;
            if ((chunk + loop) % 16 == w->id)
                sched_yield();
        }
    }
}

static void check_taken_once(int threads) {
    atomic_int(*taken)[MOST_CHUNKS] = calloc(LOOPS, sizeof *taken);
    Team *team = team_create(threads, 0);
    team_run(team, take_everything, taken);
    int wrong = 0;
    for (int loop = 0; loop < LOOPS; loop++)
        for (int chunk = 0; chunk < MOST_CHUNKS; chunk++)
            wrong += taken[loop][chunk] != (chunk < loop % MOST_CHUNKS);
    CHECK_THAT(!wrong, "%d threads took %d chunks too often or never", threads, wrong);
    team_destroy(team);
    free(taken);
}

typedef struct {
    long chunks[2][2 * RUN];
    int count[2];
} Takings;

// Thread 1 stays in its first chunk until thread 0 finds no more.
static void hold_one_up(Worker *w, void *context) {
    Takings *takings = context;
    long chunk = team_first_chunk(w, 2L * RUN);
    team_barrier(w);
    if (w->id == 1)
        team_barrier(w);
    for (; chunk >= 0; chunk = team_next_chunk(w))
        takings->chunks[w->id][takings->count[w->id]++] = chunk;
    if (w->id == 0)
        team_barrier(w);
}

static void check_relief(void) {
    static const long own_then_last_first[] = {0, 1, 2, 3, 4, 9, 8, 7, 6};
    Takings takings = {0};
    Team *team = team_create(2, 0);
    team_run(team, hold_one_up, &takings);
    CHECK(takings.count[0] == COUNT_OF(own_then_last_first));
    for (int i = 0; i < COUNT_OF(own_then_last_first); i++)
        CHECK(takings.chunks[0][i] == own_then_last_first[i]);
    CHECK(takings.count[1] == 1 && takings.chunks[1][0] == RUN);
    team_destroy(team);
}

int main(void) {
    static const int team_sizes[] = {1, 2, 3, 7, 64};
    for (int i = 0; i < COUNT_OF(team_sizes); i++)
        check_taken_once(team_sizes[i]);
    check_relief();
    return check_summary();
}
