// Direct convolution on the matmul's microkernel. A tile's rows are pixels, read where they lie,
// and each tap is a run of outer products over the channels. Pixels share a tile if the same taps
// reach them, so neither borders nor a transposed convolution's strides cost a wasted product.
#ifndef STEPC_CONV_H
#define STEPC_CONV_H

#include "runtime/tile/matmul.h"
#include "runtime/tile/pool.h"

enum { MAX_TAPS = 256, BUCKETS = 32, WIDEST = 256 };

// The part of the weight that is packed at one time.
typedef struct {
    long first[2], end[2]; // taps
    long channel, depth;   // channels of the source
    long col, cols;        // channels of the result, within their group
} Chunk;

// Pixels with the same taps, waiting to fill a tile.
typedef struct {
    Taps down, across;
    Micro tile;
} Bucket;

// One group's share of a block.
typedef struct {
    Worker *w;
    const Slide *slide;
    int transposed;
    long first_pixel, pixels, out_row;
    float *out; // the group's channel 0 would be here
    const float *source, *weight;
    long depth, depth_stride, col_stride; // of the weight
    long shape[2], chunk_depth, chunk_cols;
    long end_col;

    Chunk chunk;
    Panels panels;
    Walk walk;
    Run runs[MAX_TAPS];
} Convolution;

INLINE long chunk_tap(const Chunk *chunk, long row, long column) {
    return (row - chunk->first[0]) * (chunk->end[1] - chunk->first[1]) + column - chunk->first[1];
}

static const float *chunk_weight(const Convolution *c, const Chunk *chunk, long row, long column) {
    const long *stride = c->slide->w_stride;
    return c->weight + row * stride[2] + column * stride[3] + chunk->channel * c->depth_stride +
           chunk->col * c->col_stride;
}

static Chunk chunk_at(const Convolution *c, long col, long row, long column, long channel) {
    const long *kernel = c->slide->kernel;
    return (Chunk){{row, column},
                   {least(row + c->shape[0], kernel[0]), least(column + c->shape[1], kernel[1])},
                   channel,
                   least(c->chunk_depth, c->depth - channel),
                   col,
                   least(c->chunk_cols, c->end_col - col)};
}

// After the last comes one with no columns.
static Chunk chunk_after(const Convolution *c, const Chunk *k) {
    if (k->channel + k->depth < c->depth)
        return chunk_at(c, k->col, k->first[0], k->first[1], k->channel + k->depth);
    if (k->end[1] < c->slide->kernel[1])
        return chunk_at(c, k->col, k->first[0], k->end[1], 0);
    if (k->end[0] < c->slide->kernel[0])
        return chunk_at(c, k->col, k->end[0], 0, 0);
    return chunk_at(c, k->col + k->cols, 0, 0, 0);
}

// As many whole taps as fit in L2.
static void choose_chunks(Convolution *c, long cols) {
    const long *kernel = c->slide->kernel;
    c->chunk_cols = even_part(cols, WIDEST, TILE_COLUMNS);
    long room = block_floats(c->w) / c->chunk_cols + 1;
    c->chunk_depth = least(c->depth, even_part(c->depth, least(room, MAX_DEPTH), 1));
    long taps = least(room / c->chunk_depth, MAX_TAPS);
    c->shape[1] = even_part(kernel[1], taps, 1);
    c->shape[0] = even_part(kernel[0], taps / c->shape[1], 1);
}

static void pack_chunk(Convolution *c, const Chunk *next) {
    const Chunk *k = &c->chunk;
    long taps = chunk_tap(k, k->end[0], k->first[1]), tap_size = k->depth * TILE_COLUMNS;
    c->panels = (Panels){c->w->packing, taps * tap_size + LINE_FLOATS, TILE_COLUMNS};
    for (long row = k->first[0]; row < k->end[0]; row++)
        for (long column = k->first[1]; column < k->end[1]; column++)
            pack_panels(c->w->packing + chunk_tap(k, row, column) * tap_size, c->panels.panel_size,
                        k->depth, k->cols, chunk_weight(c, k, row, column), c->depth_stride,
                        c->col_stride);
    for (long row = next->first[0]; next->cols && row < next->end[0]; row++)
        for (long column = next->first[1]; column < next->end[1]; column++)
            prefetch_matrix(c->w, next->depth, next->cols, chunk_weight(c, next, row, column),
                            c->depth_stride, c->col_stride);
}

// Adds a run to a list, as part of the one before if it carries straight on from it.
INLINE void add_run(Run *runs, long *count, Run run, long a_step) {
    Run *last = runs + (*count ? *count - 1 : 0);
    if (*count && last->a + last->count * a_step == run.a &&
        last->b + last->count * TILE_COLUMNS == run.b)
        last->count += run.count;
    else
        runs[(*count)++] = run;
}

static void empty_bucket(Convolution *c, Bucket *bucket) {
    const Chunk *k = &c->chunk;
    const Track *down = &c->walk.down, *across = &c->walk.across;
    Micro *t = &bucket->tile;
    if (!t->rows)
        return;
    t->run_count = 0;
    for (long i = 0; i < bucket->down.count; i++) {
        for (long j = 0; j < bucket->across.count; j++) {
            long tap = chunk_tap(k, bucket->down.first + i * down->tap_step,
                                 bucket->across.first + j * across->tap_step);
            long at = i * down->from_step * down->source_stride +
                      j * across->from_step * across->source_stride;
            add_run(c->runs, &t->run_count, (Run){at, tap * k->depth * TILE_COLUMNS, k->depth}, 1);
        }
    }
    t->runs = c->runs;
    t->a_step = 1;
    t->accumulate = k->channel || k->first[0] || k->first[1];
    t->prefetch = &c->w->prefetch;
    if (t->run_count || !t->accumulate)
        sweep(t, &c->panels, k->cols);
    c->w->flops += 2 * t->rows * k->cols * k->depth * bucket->down.count * bucket->across.count;
    t->rows = 0;
}

INLINE int same_taps(Taps a, Taps b) {
    return a.first == b.first && a.count == b.count;
}

static void convolve_chunk(Convolution *c) {
    const Chunk *k = &c->chunk;
    Bucket buckets[BUCKETS];
    for (int b = 0; b < BUCKETS; b++)
        buckets[b].tile.rows = 0;
    walk_start(&c->walk, c->slide, c->transposed, c->first_pixel, k->first, k->end);
    for (long i = 0; i < c->pixels; i++) {
        Patch patch = walk_next(&c->walk);
        if (!patch.down.count || !patch.across.count)
            patch = (Patch){.offset = 0};
        long hash = (patch.down.first * 2 + patch.down.count) * 5 + patch.across.first * 2 +
                    patch.across.count;
        Bucket *bucket = &buckets[hash % BUCKETS];
        Micro *t = &bucket->tile;
        if (t->rows &&
            !(same_taps(bucket->down, patch.down) && same_taps(bucket->across, patch.across)))
            empty_bucket(c, bucket);
        bucket->down = patch.down;
        bucket->across = patch.across;
        t->a[t->rows] = c->source + patch.offset + k->channel;
        t->c[t->rows] = c->out + i * c->out_row + k->col;
        if (++t->rows == TILE_ROWS)
            empty_bucket(c, bucket);
    }
    for (int b = 0; b < BUCKETS; b++)
        empty_bucket(c, &buckets[b]);
}

INLINE int is_depthwise(const Slide *s) {
    return s->x_channels == 1 && s->y_channels == 1;
}

static void convolve(Worker *w, int transposed, const Slide *s, BLOCK, const float *source,
                     const float *weight) {
    if (is_depthwise(s)) {
        depthwise(w, transposed, s, PASS_BLOCK, source, weight);
        return;
    }
    Convolution c = {.w = w,
                     .slide = s,
                     .transposed = transposed,
                     .first_pixel = first_row,
                     .pixels = rows,
                     .out_row = out_row,
                     .depth = transposed ? s->y_channels : s->x_channels,
                     .depth_stride = s->w_stride[!transposed],
                     .col_stride = s->w_stride[transposed]};
    long per_group = transposed ? s->x_channels : s->y_channels;
    for (long done = 0; done < cols;) {
        long group = (first_col + done) / per_group, col = (first_col + done) % per_group;
        c.end_col = least(per_group, col + cols - done);
        c.out = out + done - col;
        c.source = source + group * c.depth;
        c.weight = weight + group * s->y_channels * s->w_stride[0];
        choose_chunks(&c, c.end_col - col);
        for (Chunk next = chunk_at(&c, col, 0, 0, 0); next.cols;) {
            c.chunk = next;
            next = chunk_after(&c, &c.chunk);
            long wishes = w->prefetch.count;
            pack_chunk(&c, &next);
            convolve_chunk(&c);
            prefetch_forget(w, wishes);
        }
        done += c.end_col - col;
    }
}

PRIMITIVE void tile_conv(Worker *w, const Slide *s, BLOCK, const float *x, const float *weight) {
    convolve(w, 0, s, PASS_BLOCK, x, weight);
    prefetch_forget(w, 0);
}

PRIMITIVE void tile_conv_transpose(Worker *w, const Slide *s, BLOCK, const float *y,
                                   const float *weight) {
    convolve(w, 1, s, PASS_BLOCK, y, weight);
    prefetch_forget(w, 0);
}

#endif
