// Overlaps memory traffic with arithmetic. A product that would be followed by a wait for memory
// (its next block of weights, the optimizer's moments) fetches that memory a little at a time.
#ifndef STEPC_PREFETCH_H
#define STEPC_PREFETCH_H

#include "runtime/tile/simd.h"

enum { LINE_BYTES = 64, LINE_FLOATS = 16, FETCH_BYTES = 4 * LINE_BYTES };

// Outer products between two fetches: some 190 cycles. Any faster fills the core's miss buffers and
// stalls the product, so what is left is left to the hardware.
enum { FETCH_INTERVAL = 64 / TILE_VECTORS };

PRIMITIVE void tile_prefetch(Worker *w, long rows, long cols, const float *x, long x_row) {
    Prefetch *p = &w->prefetch;
    if (x_row == cols) {
        cols *= rows;
        rows = 1;
    }
    long size = sizeof(float);
    if (p->count < (long)(sizeof p->wishes / sizeof(Wish)))
        p->wishes[p->count++] = (Wish){(const char *)x, 0, cols * size, x_row * size, rows};
}

// Drops the wishes after the first `count`, whose time has passed.
INLINE void prefetch_forget(Worker *w, long count) {
    w->prefetch.count = least(w->prefetch.count, count);
}

// Fetches a few lines. Returns how many of the `left` outer products to do before the next call.
INLINE long prefetch_some(Prefetch *p, long left) {
    if (!p->count)
        return left;
    Wish *wish = &p->wishes[p->count - 1];
    UNROLL for (int offset = 0; offset < FETCH_BYTES; offset += LINE_BYTES) {
        __builtin_prefetch(wish->row + wish->done + offset, 0, 2);
    }
    wish->done += FETCH_BYTES;
    if (wish->done >= wish->row_bytes) {
        wish->done = 0;
        wish->row += wish->stride;
        p->count -= --wish->rows == 0;
    }
    return least(left, FETCH_INTERVAL);
}

#endif
