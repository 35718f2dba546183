// Attention, a block of queries at a time. A block's scores against the keys that it can see stay
// in scratch memory, so memory grows with the sequence and masked keys cost nothing. The backward
// pass makes the scores again.
#include "base/tile_limits.h"
#include "runtime/tile/functions.h"
#include "runtime/tile/matmul.h"

// The piece that holds `place`, where `whole` is cut every `length`.
INLINE Span piece_around(Span whole, long length, long place) {
    long first = place - (place - whole.first) % length;
    return (Span){first, smaller(first + length, whole.end)};
}

INLINE Span keys_seen(const Heads *h, long query) {
    long own = query + h->keys - h->queries;
    Span keys = {0, h->keys};
    if (h->document)
        keys = piece_around(keys, h->document, own);
    if (h->chunk)
        keys = piece_around(keys, h->chunk, own);
    if (h->window) {
        keys.first = own - keys.first < h->window ? keys.first : own + 1 - h->window;
        keys.end = smaller(keys.end, own + h->window);
    }
    if (h->causal)
        keys.end = own < 0 ? 0 : own + 1;
    return keys;
}

// An operand of one of attention's products.
typedef struct {
    const void *at;
    long row, col;
    int narrow;
} Factor;

INLINE Factor rows_from(const void *x, HeadLayout lies, long first) {
    return (Factor){element_at(x, lies.narrow, first * lies.row), lies.row, lies.col, lies.narrow};
}

INLINE Factor scores_at(const Heads *h, const float *scores) {
    return (Factor){scores, h->score_row, 1, 0};
}

INLINE Factor turned(Factor x) {
    return (Factor){x.at, x.col, x.row, x.narrow};
}

// `how` is 0 or ACCUMULATE.
static void multiply_factors(Worker *w, const Heads *h, long m, long n, long k, float *c,
                             long c_row, Factor a, Factor b, int how) {
    how |= h->precision | (a.narrow ? NARROW_LEFT : 0) | (b.narrow ? NARROW_RIGHT : 0);
    multiply(w, m, n, k, c, c_row, a.at, a.row, a.col, b.at, b.row, b.col, how);
}

// What a head's scores are made of, and where they go. `bias` and what follows it may be null.
typedef struct {
    const void *q, *k;
    float *weights; // the softmax, but for each row's share
    const float *bias, *sink;
    float *slopes;       // of the soft cap
    float *sink_weights; // one for each of the head's queries
} Scoring;

enum { WEIGHED_TOGETHER = 4 };

// The scores of some queries, from the first key that any of them sees.
typedef struct {
    long first_query, rows;
    Span keys;
    long cols;
    float shares[MOST_QUERIES]; // what brings each row's sum to 1
} Scores;

// Scales, caps and biases a row. Returns its largest element. Here and below, a row of scores has
// room for a whole last vector.
static float finish_scores(const Heads *h, float *row, long count, const float *bias,
                           float *slopes) {
    Vec largest = vec_splat(-INFINITY);
    float scale = h->scale, cap = h->softcap;
    EACH_VECTOR(j, n, count, {
        Vec x = vec_load(row + j) * scale;
        if (cap != 0) {
            Vec t = vec_tanh(x * (1 / cap));
            x = t * cap;
            if (slopes)
                vec_store(slopes + j, 1.0F - t * t);
        }
        if (bias)
            x += vec_get(bias + j * h->bias.col, h->bias.col, n);
        vec_store(row + j, x);
        largest = vec_max(vec_keep(x, n, -INFINITY), largest);
    });
    return vec_largest(largest);
}

// Returns their sum.
INLINE float exponentiate(float *row, long count, float shift) {
    Vec sum = {0};
    EACH_VECTOR(j, n, count, {
        Vec power = vec_keep(vec_exp_finite(vec_load(row + j) - shift), n, 0);
        vec_store(row + j, power);
        sum += power;
    });
    return vec_total(sum);
}

// The columns of its block that query i sees.
INLINE Span own_columns(const Heads *h, const Scores *s, long i) {
    Span own = keys_seen(h, s->first_query + i);
    return (Span){own.first - s->keys.first, own.end - s->keys.first};
}

INLINE void clear_unseen(float *row, Span seen, long cols) {
    EACH_VECTOR(j, n, seen.first, vec_store_some(row + j, vec_splat(0), n));
    for (long j = seen.end; j < cols; j += LANES)
        vec_store(row + j, vec_splat(0));
}

// Several rows take each pass together, so that one's waits hide behind the next one's work. A
// query that sees no key gets weights of zero.
static void weigh_rows(const Heads *h, Scores *s, const Scoring *by, long top, long rows) {
    float shifts[WEIGHED_TOGETHER];
    Span seen[WEIGHED_TOGETHER];
    for (long i = 0; i < rows; i++) {
        Span own = seen[i] = own_columns(h, s, top + i);
        long query = s->first_query + top + i, at = (top + i) * h->score_row + own.first;
        long bias_at = query * h->bias.row + (s->keys.first + own.first) * h->bias.col;
        float largest = finish_scores(h, by->weights + at, own.end - own.first,
                                      by->bias ? by->bias + bias_at : NULL,
                                      by->slopes ? by->slopes + at : NULL);
        if (by->sink && by->sink[query * h->sink.row] > largest)
            largest = by->sink[query * h->sink.row];
        shifts[i] = largest == -INFINITY ? 0 : largest;
    }
    for (long i = 0; i < rows; i++) {
        long query = s->first_query + top + i;
        float *row = by->weights + (top + i) * h->score_row;
        float sunk =
            by->sink ? vec_exp_finite(vec_splat(by->sink[query * h->sink.row] - shifts[i]))[0] : 0;
        float total =
            exponentiate(row + seen[i].first, seen[i].end - seen[i].first, shifts[i]) + sunk;
        s->shares[top + i] = total == 0 ? 0 : 1 / total;
        if (by->sink_weights)
            by->sink_weights[query] = sunk * s->shares[top + i];
        clear_unseen(row, seen[i], s->cols);
    }
}

static void weigh_keys(Worker *w, const Heads *h, Scores *s, long first, long rows,
                       const Scoring *by) {
    s->first_query = first;
    s->rows = rows;
    s->keys = (Span){keys_seen(h, first).first, keys_seen(h, first + rows - 1).end};
    s->cols = s->keys.end - s->keys.first;
    if (!s->cols)
        return;
    multiply_factors(w, h, rows, s->cols, h->dim, by->weights, h->score_row,
                     rows_from(by->q, h->q, first), turned(rows_from(by->k, h->k, s->keys.first)),
                     0);
    for (long top = 0; top < rows; top += WEIGHED_TOGETHER)
        weigh_rows(h, s, by, top, smaller(rows - top, WEIGHED_TOGETHER));
}

PRIMITIVE void tile_attention(Worker *w, const Heads *h, float *scratch, long first, long rows,
                              float *out, long out_row, const void *q, const void *k, const void *v,
                              const float *bias, const float *sink) {
    Scores s;
    weigh_keys(w, h, &s, first, rows, &(Scoring){q, k, scratch, bias, sink, NULL, NULL});
    if (s.cols)
        multiply_factors(w, h, rows, h->value_dim, s.cols, out, out_row, scores_at(h, scratch),
                         rows_from(v, h->v, s.keys.first), 0);
    for (long i = 0; i < rows; i++, out += out_row)
        EACH_VECTOR(j, n, h->value_dim,
                    vec_store_some(out + j,
                                   s.cols ? vec_load_some(out + j, n) * s.shares[i] : vec_splat(0),
                                   n));
}

// In two chains, which hide each other's latency.
INLINE float dot_product(const float *a, const float *b, long count) {
    Vec sum = {0}, other = {0};
    EACH_VECTOR(j, n, count, {
        Vec next = vec_fma(vec_load(a + j), vec_keep(vec_load(b + j), n, 0), other);
        other = sum;
        sum = next;
    });
    return vec_total(sum + other);
}

// Gives each row's weights their share, and turns their gradient into that of the scores, and the
// sink's weight into the sink's gradient. Stores the bias's.
static void through_softmax(const Heads *h, const Scores *s, const Scoring *by, float *g,
                            float *bias_grad) {
    for (long i = 0; i < s->rows; i++) {
        Span own = own_columns(h, s, i);
        long count = own.end - own.first, at = i * h->score_row + own.first;
        float *weights = by->weights + at, share = s->shares[i], scale = h->scale;
        float mean = share * dot_product(weights, g + at, count);
        if (by->sink_weights)
            by->sink_weights[s->first_query + i] *= -mean;
        long bias_at = (s->first_query + i) * h->keys + s->keys.first + own.first;
        const float *slopes = by->slopes ? by->slopes + at : NULL;
        EACH_VECTOR(j, n, count, {
            Vec weight = vec_keep(vec_load(weights + j) * share, n, 0);
            Vec x = weight * (vec_load(g + at + j) - mean);
            vec_store(weights + j, weight);
            if (bias_grad)
                vec_store_some(bias_grad + bias_at + j, x, n);
            if (slopes)
                x *= vec_load(slopes + j);
            vec_store(g + at + j, x * scale);
        });
        clear_unseen(g + i * h->score_row, own, s->cols);
    }
}

PRIMITIVE void tile_attention_grad(Worker *w, const Heads *h, float *scratch, long start,
                                   long count, float *dq, float *dk, float *dv, float *bias_grad,
                                   float *sink_grads, const void *q, const void *k, const void *v,
                                   const float *bias, const float *sink, const void *g) {
    long dim = h->dim, value_dim = h->value_dim, row = h->score_row;
    float *ds = scratch + h->block * row, *slopes = h->softcap != 0 ? ds + h->block * row : NULL;
    memset(dq + start * dim, 0, (size_t)(count * dim) * sizeof(float));
    memset(dk, 0, (size_t)(h->keys * dim) * sizeof(float));
    memset(dv, 0, (size_t)(h->keys * value_dim) * sizeof(float));
    if (bias_grad)
        memset(bias_grad + start * h->keys, 0, (size_t)(count * h->keys) * sizeof(float));
    if (sink_grads)
        memset(sink_grads + start, 0, (size_t)count * sizeof(float));
    Scoring by = {q, k, scratch, bias, sink, slopes, sink_grads};
    for (long first = start, rows; first < start + count; first += rows) {
        rows = even_part(start + count - first, h->block, 1);
        Scores s;
        weigh_keys(w, h, &s, first, rows, &by);
        if (!s.cols)
            continue;
        long key = s.keys.first;
        Factor own_g = rows_from(g, h->g, first);
        multiply_factors(w, h, rows, s.cols, value_dim, ds, row, own_g,
                         turned(rows_from(v, h->v, key)), 0);
        through_softmax(h, &s, &by, ds, bias_grad);
        multiply_factors(w, h, s.cols, value_dim, rows, dv + key * value_dim, value_dim,
                         turned(scores_at(h, scratch)), own_g, ACCUMULATE);
        multiply_factors(w, h, rows, dim, s.cols, dq + first * dim, dim, scores_at(h, ds),
                         rows_from(k, h->k, key), 0);
        multiply_factors(w, h, s.cols, dim, rows, dk + key * dim, dim, turned(scores_at(h, ds)),
                         rows_from(q, h->q, first), ACCUMULATE);
    }
}
