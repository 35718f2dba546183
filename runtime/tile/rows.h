// The CPU's primitive for each op of row_ops.def.
#include "base/ignored_target.h"
#include "runtime/tile/index.h"
#include "runtime/tile/rank.h"
#include "runtime/tile/reduce.h"

// Row i of an operand.
INLINE float *floats_at(const Rows *x, long i) {
    return (float *)x->at + i * x->row;
}

// The same for the first input, whose row is widened if it must be. Its elements are `*apart`.
INLINE const float *read_row(Worker *w, const Rows *x, long i, long *apart) {
    *apart = x->narrow ? 1 : x->col;
    if (!x->narrow)
        return floats_at(x, i);
    tile_widen(1, x->size, w->packing, 0, 1, (const Bf16 *)x->at + i * x->row, 0, x->col);
    return w->packing;
}

INLINE long *longs_at(const Rows *x, long i) {
    return (long *)x->at + i * x->row;
}

PRIMITIVE void tile_top_k(Worker *w, const RowCall *call) {
    const Rows *result = call->operands, *input = result + 1;
    long k = result->size, n = input->size, apart;
    if (k == 1 && !input->narrow && ranks_across_rows(call->rows, n, input->row)) {
        find_largest_of_rows(call->rows, n, longs_at(result, 0), result->row, input->at, input->row,
                             input->col);
        return;
    }
    for (long i = 0; i < call->rows; i++) {
        const float *x = read_row(w, input, i, &apart);
        if (sorts_by_radix(k, n))
            rank_by_radix(w->packing + LONGEST_SORT, k, longs_at(result, i), n, x, apart);
        else
            rank_by_heap(k, longs_at(result, i), n, x, apart);
    }
}

// A vector is summed by doubling, and those before it in double.
INLINE void sum_running(float *y, const float *x, long apart, long count, const int backwards) {
    const Bits lanes = vec_lane_numbers(), places = backwards ? LANES - 1 - lanes : lanes;
    double before = 0;
    EACH_VECTOR(done, n, count, {
        long j = backwards ? count - done - n : done;
        Vec sums = vec_keep(vec_get(x + j * apart, apart, n), n, 0);
        UNROLL for (int reach = 1; reach < LANES; reach *= 2) {
            Vec earlier = vec_permute(sums, backwards ? lanes + reach : lanes - reach);
            sums += (Vec)((Bits)earlier & (places >= reach));
        }
        vec_store_some(y + j, (float)before + sums, n);
        before += sums[backwards ? 0 : LANES - 1];
    });
}

PRIMITIVE void tile_cumsum(Worker *w, const RowCall *call) {
    const Rows *result = call->operands, *input = result + 1;
    for (long i = 0, apart; i < call->rows; i++) {
        const float *x = read_row(w, input, i, &apart);
        if (call->integer)
            sum_running(floats_at(result, i), x, apart, input->size, 1);
        else
            sum_running(floats_at(result, i), x, apart, input->size, 0);
    }
}

PRIMITIVE void tile_route(Worker *w, const RowCall *call) {
    (void)w;
    const Rows *order = call->operands, *places = order + 1, *starts = order + 2,
               *choices = order + 3;
    sort_by_expert(order->size, call->integer, longs_at(order, 0), longs_at(places, 0),
                   longs_at(starts, 0), longs_at(choices, 0), choices->col);
}

// log softmax(x) = x - shift - rest
typedef struct {
    float shift, rest;
} LogSum;

static LogSum log_sum_exp(const float *x, long stride, long count) {
    float largest = 0;
    tile_max(1, count, &largest, 0, 0, x, 0, stride, 1);
    double total = 0;
    for (long done = 0; done < count; done += SUM_BLOCK) {
        const float *block = x + done * stride;
        Vec sum = {0};
        EACH_VECTOR(j, n, smaller(count - done, SUM_BLOCK), {
            sum += vec_keep(vec_exp_finite(vec_get(block + j * stride, stride, n) - largest), n, 0);
        });
        total += vec_total(sum);
    }
    return (LogSum){largest, logf((float)total)};
}

enum { FEW_CLASSES = 64 };

// Of up to LANES rows with few classes, with a lane for each.
static void log_sums_across_rows(LogSum *sums, long rows, long classes, IN(float, x)) {
    Vec turned[FEW_CLASSES], largest = vec_splat(-INFINITY), total = {0};
    if (rows < LANES)
        memset(turned, 0, (size_t)classes * sizeof(Vec));
    copy_tile(classes, rows, (float *)turned, LANES, 1, x, x_col, x_row);
    for (long j = 0; j < classes; j++)
        largest = vec_max(largest, turned[j]);
    for (long j = 0; j < classes; j++)
        total += vec_exp_finite(turned[j] - largest);
    total = vec_log(total);
    for (long i = 0; i < rows; i++)
        sums[i] = (LogSum){largest[i], total[i]};
}

PRIMITIVE void tile_cross_entropy(Worker *w, const RowCall *call) {
    const Rows *losses = call->operands, *logits = losses + 1, *targets = losses + 2;
    int across_rows = logits->size <= FEW_CLASSES && !logits->narrow;
    LogSum sums[LANES] = {0};
    for (long i = 0; i < call->rows; i++) {
        float *loss = floats_at(losses, i);
        long target = *longs_at(targets, i), apart;
        if (across_rows && i % LANES == 0)
            log_sums_across_rows(sums, smaller(call->rows - i, LANES), logits->size,
                                 floats_at(logits, i), logits->row, logits->col);
        *loss = 0;
        if (target == IGNORED_TARGET || !in_range(w, call->place, target, logits->size))
            continue;
        const float *x = read_row(w, logits, i, &apart);
        LogSum sum = across_rows ? sums[i % LANES] : log_sum_exp(x, apart, logits->size);
        *loss = (sum.shift - x[target * apart]) + sum.rest;
    }
}

// g * (softmax(logits) - one_hot(target)). The loss already holds the softmax's denominator, unless
// it is so large that rounding lost it.
PRIMITIVE void tile_cross_entropy_grad(Worker *w, const RowCall *call) {
    const Rows *result = call->operands, *logits = result + 1, *targets = result + 2;
    const Rows *losses = result + 3, *g = result + 4;
    long classes = logits->size, apart;
    for (long i = 0; i < call->rows; i++) {
        float *y = floats_at(result, i), scale = *floats_at(g, i);
        long target = *longs_at(targets, i);
        if (target < 0 || target >= classes) {
            memset(y, 0, (size_t)classes * sizeof *y);
            continue;
        }
        const float *x = read_row(w, logits, i, &apart);
        LogSum sum = {x[target * apart], *floats_at(losses, i)};
        if (!(sum.rest < 16))
            sum = log_sum_exp(x, apart, classes);
        EACH_VECTOR(j, n, classes, {
            Vec some = vec_get(x + j * apart, apart, n);
            vec_store_some(y + j, scale * vec_exp_finite((some - sum.shift) - sum.rest), n);
        });
        y[target] -= scale;
    }
}
