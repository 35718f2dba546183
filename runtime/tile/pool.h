// The windows that keep channels apart: pools and depthwise convolution. Vectors run along the
// channels.
#pragma once

#include "runtime/tile/functions.h"
#include "runtime/tile/window.h"

typedef enum { GATHER_WEIGHTED, GATHER_MEAN, GATHER_MAX, GATHER_MAX_TAP, GATHER_CHOSEN } Gather;

// Combines the taps of n channels of one pixel. `other` is the weight, or the chosen taps.
INLINE Vec gather_patch(const Gather how, const Slide *s, const Walk *walk, const Patch *patch,
                        const float *source, const float *other, long n) {
    Vec result = vec_splat(how == GATHER_MAX || how == GATHER_MAX_TAP ? -INFINITY : 0);
    Vec chosen = vec_splat((float)(patch->down.first * s->kernel[1] + patch->across.first));
    for (long i = 0; i < patch->down.count; i++) {
        long row = patch->down.first + i * walk->down.tap_step, column = patch->across.first;
        long at = patch->offset + i * walk->down.from_step * walk->down.source_stride;
        for (long j = 0; j < patch->across.count; j++) {
            Vec x = vec_load_some(source + at, n);
            Vec tap = vec_splat((float)(row * s->kernel[1] + column));
            if (how == GATHER_WEIGHTED) {
                const float *weight = other + row * s->w_stride[2] + column * s->w_stride[3];
                result = vec_fma(x, vec_load_some(weight, n), result);
            } else if (how == GATHER_CHOSEN) {
                result += vec_select(vec_load_some(other + at, n) == tap, x, vec_splat(0));
            } else {
                chosen = vec_select(x > result, tap, chosen);
                result = how == GATHER_MEAN ? result + x : vec_maximum(result, x);
            }
            column += walk->across.tap_step;
            at += walk->across.from_step * walk->across.source_stride;
        }
    }
    if (how == GATHER_MEAN)
        return result * (1 / (float)(s->kernel[0] * s->kernel[1]));
    return how == GATHER_MAX_TAP ? chosen : result;
}

// Returns how many taps the pixels had in all.
INLINE long gather(const Gather how, int transposed, const Slide *s, BLOCK, const float *source,
                   const float *other) {
    Walk walk;
    walk_start(&walk, s, transposed, first_row, (const long[2]){0}, s->kernel);
    long taps = 0;
    for (long i = 0; i < rows; i++, out += out_row) {
        Patch patch = walk_next(&walk);
        taps += patch.down.count * patch.across.count;
        EACH_VECTOR(j, n, cols, {
            long c = first_col + j;
            vec_store_some(out + j, gather_patch(how, s, &walk, &patch, source + c, other + c, n),
                           n);
        });
    }
    return taps;
}

#define PASS_BLOCK first_row, rows, first_col, cols, out, out_row

PRIMITIVE void tile_avg_pool(const Slide *s, BLOCK, const float *x) {
    gather(GATHER_MEAN, 0, s, PASS_BLOCK, x, x);
}

PRIMITIVE void tile_avg_pool_grad(const Slide *s, BLOCK, const float *y) {
    gather(GATHER_MEAN, 1, s, PASS_BLOCK, y, y);
}

PRIMITIVE void tile_max_pool(const Slide *s, BLOCK, const float *x) {
    gather(GATHER_MAX, 0, s, PASS_BLOCK, x, x);
}

PRIMITIVE void tile_max_pool_tap(const Slide *s, BLOCK, const float *x) {
    gather(GATHER_MAX_TAP, 0, s, PASS_BLOCK, x, x);
}

PRIMITIVE void tile_max_pool_grad(const Slide *s, BLOCK, const float *y, const float *taps) {
    gather(GATHER_CHOSEN, 1, s, PASS_BLOCK, y, taps);
}

static void depthwise(Worker *w, int transposed, const Slide *s, BLOCK, const float *source,
                      const float *weight) {
    w->flops += 2 * cols * gather(GATHER_WEIGHTED, transposed, s, PASS_BLOCK, source, weight);
}

// out[:cols] += the sum of `count` products of pixels.
static void add_products(float *out, long cols, long count, const float *x, long x_step,
                         const float *y, long y_step) {
    EACH_VECTOR(j, n, cols, {
        Vec sum = {0};
        for (long p = 0; p < count; p++)
            sum = vec_fma(vec_load_some(x + p * x_step + j, n),
                          vec_load_some(y + p * y_step + j, n), sum);
        vec_store_some(out + j, sum + vec_load_some(out + j, n), n);
    });
}

// Every tap visits one row of y while it is in the cache.
static void depthwise_weight_grad(Worker *w, const Slide *s, BLOCK, const float *x,
                                  const float *y) {
    for (long i = 0; i < rows; i++)
        memset(out + i * out_row, 0, (size_t)cols * sizeof(float));
    for (long line = 0; line < s->batch * s->y_size[0]; line++) {
        long image = line / s->y_size[0], row = line % s->y_size[0];
        for (long i = 0; i < rows; i++) {
            long tap[2] = {(first_row + i) / s->kernel[1], (first_row + i) % s->kernel[1]};
            long first, count = places_of_tap(s, 1, tap[1], &first);
            long x_row = row * s->stride[0] - s->padding[0] + tap[0] * s->dilation[0];
            long x_column = first * s->stride[1] - s->padding[1] + tap[1] * s->dilation[1];
            if (x_row < 0 || x_row >= s->x_size[0] || count <= 0)
                continue;
            add_products(out + i * out_row, cols, count,
                         x + image * s->x_stride[0] + x_row * s->x_stride[1] +
                             x_column * s->x_stride[2] + first_col,
                         s->stride[1] * s->x_stride[2],
                         y + image * s->y_stride[0] + row * s->y_stride[1] +
                             first * s->y_stride[2] + first_col,
                         s->y_stride[2]);
            w->flops += 2 * cols * count;
        }
    }
}
