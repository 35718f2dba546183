// Dealing lots: each is taken exactly once, and a thread that is held up is relieved of its run.
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "runtime/cpu/team.h"
#include "tests/support/check.h"

enum { DEALS = 400, MOST_LOTS = 150, RUN = 5 };

// The deals differ in size, from none up. With no barrier, threads drift into different ones.
static void take_everything(Worker *w, void *context) {
    atomic_int(*taken)[MOST_LOTS] = context;
    for (int deal = 0; deal < DEALS; deal++) {
        for (long lot = team_first_lot(w, deal % MOST_LOTS); lot >= 0; lot = team_next_lot(w)) {
            taken[deal][lot]++;
            if ((lot + deal) % 16 == w->id)
                sched_yield();
        }
    }
}

static void check_taken_once(int threads) {
    atomic_int(*taken)[MOST_LOTS] = calloc(DEALS, sizeof *taken);
    Team *team = team_create(threads, 0);
    team_run(team, take_everything, taken);
    int wrong = 0;
    for (int deal = 0; deal < DEALS; deal++)
        for (int lot = 0; lot < MOST_LOTS; lot++)
            wrong += taken[deal][lot] != (lot < deal % MOST_LOTS);
    CHECK_THAT(!wrong, "%d threads took %d lots too often or never", threads, wrong);
    team_destroy(team);
    free(taken);
}

typedef struct {
    long lots[2][2 * RUN];
    int count[2];
} Takings;

// Thread 1 stays in its first lot until thread 0 finds no more.
static void hold_one_up(Worker *w, void *context) {
    Takings *takings = context;
    long lot = team_first_lot(w, 2L * RUN);
    team_barrier(w);
    if (w->id == 1)
        team_barrier(w);
    for (; lot >= 0; lot = team_next_lot(w))
        takings->lots[w->id][takings->count[w->id]++] = lot;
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
        CHECK(takings.lots[0][i] == own_then_last_first[i]);
    CHECK(takings.count[1] == 1 && takings.lots[1][0] == RUN);
    team_destroy(team);
}

int main(void) {
    static const int team_sizes[] = {1, 2, 3, 7, 64};
    for (int i = 0; i < COUNT_OF(team_sizes); i++)
        check_taken_once(team_sizes[i]);
    check_relief();
    return check_summary();
}
