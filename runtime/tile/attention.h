// Attention, a block of queries at a time. A block's scores against the keys that it can see stay
// in scratch memory, so memory grows with the sequence and masked keys cost nothing. The backward
// pass makes the scores again.
#include "runtime/tile/functions.h"
#include "runtime/tile/matmul.h"

INLINE Span keys_seen(const Heads *h, long first_query, long last_query) {
    if (!h->causal)
        return (Span){0, h->keys};
    long ahead = h->keys - h->queries, end = last_query + ahead + 1;
    long first = h->window ? first_query + ahead + 1 - h->window : 0;
    return (Span){first > 0 ? first : 0, end > 0 ? end : 0};
}

// The scores of some queries, from the first key that any of them sees.
typedef struct {
    long first_query, rows;
    Span keys;
    long cols;
    float *weights; // the softmax
    float *slopes;  // of the soft cap; may be null
} Scores;

// Scales, caps and biases a row. Returns its largest element.
static float finish_scores(const Heads *h, float *row, long count, const float *bias,
                           float *slopes) {
    Vec largest = vec_splat(-INFINITY);
    float scale = h->scale, cap = h->softcap;
    EACH_VECTOR(j, n, count, {
        Vec x = vec_load_some(row + j, n) * scale;
        if (cap != 0) {
            Vec t = vec_tanh(x * (1 / cap));
            x = t * cap;
            if (slopes)
                vec_store_some(slopes + j, 1.0F - t * t, n);
        }
        if (bias)
            x += vec_get(bias + j * h->bias[1], h->bias[1], n);
        vec_store_some(row + j, x, n);
        largest = vec_max(vec_keep(x, n, -INFINITY), largest);
    });
    return vec_largest(largest);
}

// A query that sees no key gets weights of zero.
static void softmax_row(float *row, long count, float largest) {
    Vec sum = {0};
    float shift = largest == -INFINITY ? 0 : largest;
    EACH_VECTOR(j, n, count, {
        Vec power = vec_exp_finite(vec_load_some(row + j, n) - shift);
        vec_store_some(row + j, power, n);
        sum += vec_keep(power, n, 0);
    });
    float total = vec_total(sum), share = total == 0 ? 0 : 1 / total;
    EACH_VECTOR(j, n, count, vec_store_some(row + j, vec_load_some(row + j, n) * share, n));
}

// The columns of its block that query i sees.
INLINE Span own_columns(const Heads *h, const Scores *s, long i) {
    Span own = keys_seen(h, s->first_query + i, s->first_query + i);
    return (Span){own.first - s->keys.first, own.end - s->keys.first};
}

static Scores weigh_keys(Worker *w, const Heads *h, long first, long rows, const float *q,
                         const float *k, const float *bias, float *weights, float *slopes) {
    Span keys = keys_seen(h, first, first + rows - 1);
    Scores s = {first, rows, keys, keys.end - keys.first, weights, slopes};
    if (!s.cols)
        return s;
    multiply(w, rows, s.cols, h->dim, weights, h->score_row, q + first * h->q[0], h->q[0], h->q[1],
             k + keys.first * h->k[0], h->k[1], h->k[0], 0);
    for (long i = 0; i < rows; i++) {
        Span own = own_columns(h, &s, i);
        long count = own.end - own.first, at = i * h->score_row + own.first;
        long bias_at = (first + i) * h->bias[0] + (keys.first + own.first) * h->bias[1];
        float largest = finish_scores(h, weights + at, count, bias ? bias + bias_at : NULL,
                                      slopes ? slopes + at : NULL);
        softmax_row(weights + at, count, largest);
        memset(weights + at - own.first, 0, (size_t)own.first * sizeof(float));
        memset(weights + at + count, 0, (size_t)(s.cols - own.end) * sizeof(float));
    }
    return s;
}

PRIMITIVE void tile_attention(Worker *w, const Heads *h, float *scratch, long first, long rows,
                              float *out, long out_row, const float *q, const float *k,
                              const float *v, const float *bias) {
    Scores s = weigh_keys(w, h, first, rows, q, k, bias, scratch, NULL);
    if (s.cols)
        multiply(w, rows, h->value_dim, s.cols, out, out_row, s.weights, h->score_row, 1,
                 v + s.keys.first * h->v[0], h->v[0], h->v[1], 0);
    for (long i = 0; i < rows && !s.cols; i++)
        memset(out + i * out_row, 0, (size_t)h->value_dim * sizeof(float));
}

// Turns the gradient of each row's weights into that of its scores, and stores the bias's.
static void through_softmax(const Heads *h, const Scores *s, float *g, float *bias_grad) {
    for (long i = 0; i < s->rows; i++) {
        Span own = own_columns(h, s, i);
        long count = own.end - own.first, at = i * h->score_row + own.first;
        const float *weights = s->weights + at;
        Vec sum = {0};
        EACH_VECTOR(j, n, count,
                    sum =
                        vec_fma(vec_load_some(weights + j, n), vec_load_some(g + at + j, n), sum));
        float mean = vec_total(sum), scale = h->scale;
        long bias_at = (s->first_query + i) * h->keys + s->keys.first + own.first;
        EACH_VECTOR(j, n, count, {
            Vec x = vec_load_some(weights + j, n) * (vec_load_some(g + at + j, n) - mean);
            if (bias_grad)
                vec_store_some(bias_grad + bias_at + j, x, n);
            if (s->slopes)
                x *= vec_load_some(s->slopes + at + j, n);
            vec_store_some(g + at + j, x * scale, n);
        });
        memset(g + at - own.first, 0, (size_t)own.first * sizeof(float));
        memset(g + at + count, 0, (size_t)(s->cols - own.end) * sizeof(float));
    }
}

PRIMITIVE void tile_attention_grad(Worker *w, const Heads *h, float *scratch, float *dq, float *dk,
                                   float *dv, float *bias_grad, const float *q, const float *k,
                                   const float *v, const float *bias, const float *g) {
    long dim = h->dim, value_dim = h->value_dim, row = h->score_row;
    float *ds = scratch + h->block * row, *slopes = h->softcap != 0 ? ds + h->block * row : NULL;
    memset(dq, 0, (size_t)(h->queries * dim) * sizeof(float));
    memset(dk, 0, (size_t)(h->keys * dim) * sizeof(float));
    memset(dv, 0, (size_t)(h->keys * value_dim) * sizeof(float));
    if (bias_grad)
        memset(bias_grad, 0, (size_t)(h->queries * h->keys) * sizeof(float));
    for (long first = 0; first < h->queries; first += h->block) {
        long rows = smaller(h->block, h->queries - first);
        Scores s = weigh_keys(w, h, first, rows, q, k, bias, scratch, slopes);
        if (!s.cols)
            continue;
        long key = s.keys.first;
        const float *own_g = g + first * h->g[0];
        multiply(w, s.cols, value_dim, rows, dv + key * value_dim, value_dim, s.weights, 1, row,
                 own_g, h->g[0], h->g[1], 1);
        multiply(w, rows, s.cols, value_dim, ds, row, own_g, h->g[0], h->g[1], v + key * h->v[0],
                 h->v[1], h->v[0], 0);
        through_softmax(h, &s, ds, bias_grad);
        multiply(w, rows, dim, s.cols, dq + first * dim, dim, ds, row, 1, k + key * h->k[0],
                 h->k[0], h->k[1], 0);
        multiply(w, s.cols, dim, rows, dk + key * dim, dim, ds, 1, row, q + first * h->q[0],
                 h->q[0], h->q[1], 1);
    }
}
