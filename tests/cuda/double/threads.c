// Each lane of a warp is a fiber, which runs until it returns or shuffles. They switch with the
// compiler's own setjmp, because swapcontext makes a system call. Build this without optimisation.
#include "tests/cuda/double/threads.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { WARP = 32, STACK_BYTES = 1 << 20 };

typedef void *Place[5];

typedef struct {
    Place place;
    bool started, returned;
    long shuffles;
    unsigned long offered[2]; // a lane is at most one shuffle ahead of another
    char stack[STACK_BYTES];
} Lane;

Dimension threadIdx, blockIdx, blockDim, gridDim;

static Lane lanes[WARP];
static Place scheduler;
static void (*current_thread)(const void *context);
static const void *current_context;

static void jump(Place to) {
    __builtin_longjmp(to, 1);
}

static void yield(Lane *lane) {
    if (!__builtin_setjmp(lane->place))
        jump(scheduler);
}

static void lane_main(void) {
    Lane *lane = &lanes[threadIdx.x % WARP];
    for (;;) {
        current_thread(current_context);
        lane->returned = true;
        yield(lane);
    }
}

static void start(Lane *lane) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = lane->stack, .ss_size = STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, lane_main, 0);
    lane->started = true;
    setcontext(&context);
}

static void resume(Lane *lane) {
    if (__builtin_setjmp(scheduler))
        return;
    if (lane->started)
        jump(lane->place);
    start(lane);
}

static void run_warp(unsigned first_thread) {
    for (int i = 0; i < WARP; i++) {
        lanes[i].returned = false;
        lanes[i].shuffles = 0;
    }
    for (int returned = 0; returned == 0;) {
        for (unsigned i = 0; i < WARP; i++) {
            threadIdx.x = first_thread + i;
            resume(&lanes[i]);
            returned += lanes[i].returned;
        }
        if (returned % WARP != 0) {
            fputs("test double: only part of a warp reached a shuffle\n", stderr);
            abort();
        }
    }
}

// The last warp goes first, so that a kernel which counts on their order gives itself away.
void threads_run(unsigned blocks, unsigned block_threads, void (*thread)(const void *context),
                 const void *context) {
    current_thread = thread;
    current_context = context;
    gridDim.x = blocks;
    blockDim.x = block_threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;)
        for (unsigned warp = block_threads / WARP; warp-- > 0;)
            run_warp(warp * WARP);
}

unsigned long threads_exchange(unsigned long bits, int mask) {
    unsigned own = threadIdx.x % WARP;
    long turn = lanes[own].shuffles++ % 2;
    lanes[own].offered[turn] = bits;
    yield(&lanes[own]);
    return lanes[(own ^ (unsigned)mask) % WARP].offered[turn];
}
