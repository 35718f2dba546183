// The CUDA primitive for each op of row_ops.def. One warp calls it for one row, with the op's
// results and then its inputs. It follows kernels.cuh.
#include "base/ignored_target.h"

template <typename Type> struct Row {
    Type *at;
    long apart, size;

    __device__ Type &operator()(long j) const {
        return at[j * apart];
    }

    // How many packs of 8 it starts with.
    __device__ long packs() const {
        return apart == 1 && (unsigned long)at % 16 == 0 ? size / 8 : 0;
    }
};

template <typename Type> DEVICE Row<Type> row_at(Type *at, long apart, long size) {
    return {at, apart, size};
}

struct RowContext {
    GpuState *state;
    int place;    // for a fault
    long integer; // the op's attribute
};

// Each round finds the first of the elements that come after the last one found.
template <typename X> DEVICE void row_top_k(RowContext, Row<long> places, Row<X> x) {
    auto before = [&](long i, long j) {
        return ranks_above(x(i), x(j)) || (i < j && !ranks_above(x(j), x(i)));
    };
    auto first_of = [&](long i, long j) { return j < 0 || (i >= 0 && before(i, j)) ? i : j; };
    for (long found = 0, last = -1; found < places.size; found++) {
        long best = -1;
        EACH_IN_ROW(j, x.size) {
            if (last < 0 || before(last, j))
                best = first_of(best, j);
        }
        last = warp_fold(best, first_of);
        if (LANE == 0)
            places(found) = last;
    }
}

// A warp's run is summed by doubling, and the runs before it in double.
template <typename Y, typename X> DEVICE void row_cumsum(RowContext op, Row<Y> y, Row<X> x) {
    double before = 0;
    for (long done = 0; done < x.size; done += 32) {
        const bool is_inside = done + LANE < x.size;
        const long j = op.integer ? x.size - 1 - done - LANE : done + LANE;
        float sum = is_inside ? (float)x(j) : 0;
        for (int apart = 1; apart < 32; apart *= 2) {
            const float earlier = __shfl_sync(0xffffffffU, sum, max(LANE - apart, 0));
            sum += LANE >= apart ? earlier : 0;
        }
        if (is_inside)
            y(j) = (float)before + sum;
        before += __shfl_sync(0xffffffffU, sum, 31);
    }
}

// Routing has one row, so it is a counting sort in two launches instead. In each there is a warp for
// every expert and every run of the tokens, and `counts` has an element for each of those warps.
struct Routing {
    long warp, runs, run_length;
    int *counts;
};

DEVICE void count_choices(Routing r, Row<const long> choices) {
    const long first = r.warp % r.runs * r.run_length;
    int count = 0;
    EACH_IN_ROW(j, r.run_length) {
        count += first + j < choices.size && choices(first + j) == r.warp / r.runs;
    }
    count = warp_sum(count);
    if (LANE == 0)
        r.counts[r.warp] = count;
}

DEVICE void row_route(Routing r, Row<long> order, Row<long> places, Row<long> starts,
                      Row<const long> choices) {
    const long expert = r.warp / r.runs, first = r.warp % r.runs * r.run_length;
    long next = 0;
    EACH_IN_ROW(earlier, r.warp) {
        next += r.counts[earlier];
    }
    next = warp_sum(next);
    if (LANE == 0 && first == 0)
        starts(expert) = next;
    if (LANE == 0 && r.warp == 0)
        starts(starts.size - 1) = choices.size;
    EACH_IN_ROW(j, r.run_length) { // a whole number of warps
        const bool chose = first + j < choices.size && choices(first + j) == expert;
        const unsigned lanes = __ballot_sync(0xffffffffU, chose);
        const long place = next + __popc(lanes & ((1U << LANE) - 1));
        if (chose) {
            places(first + j) = place;
            order(place) = first + j;
        }
        next += __popc(lanes);
    }
}

// The logarithm of a softmax's denominator is shift + rest. Apart, they lose nothing to rounding.
struct LogSum {
    float shift, rest;
};

// A lane's sum of exponentials, relative to the largest element that it has seen.
struct RunningSum {
    float largest, total, lost;

    __device__ float raise_to(float bound) {
        const float shift = bound == -INF ? 0 : bound, factor = expf(largest - shift);
        largest = bound;
        total *= factor;
        lost *= factor;
        return shift;
    }

    template <typename X, int N> __device__ void add(const Pack<X, N> &x) {
        float bound = largest, term = 0;
        EACH_OF(e, N) bound = fmaxf(bound, x.at[e]);
        const float shift = raise_to(bound), old = total;
        EACH_OF(e, N) term += exp_for<X>(x.at[e] - shift);
        term += lost; // Kahan's summation
        total += term;
        lost = term - (total - old);
    }
};

// Reads the row once.
template <typename X> DEVICE LogSum log_sum_exp(Row<X> x) {
    RunningSum sum = {-INF, 0, 0};
    EACH_IN_ROW(j, x.packs()) {
        sum.add(load_pack<8>(x.at + j * 8));
    }
    for (long j = x.packs() * 8 + LANE; j < x.size; j += 32)
        sum.add(load_pack<1>(&x(j)));
    const float shift = sum.raise_to(warp_max(sum.largest));
    return {shift, logf(warp_sum(sum.total))};
}

template <typename Y, typename X>
DEVICE void row_cross_entropy(RowContext op, Row<Y> loss, Row<X> x, Row<const long> target) {
    const LogSum sum = log_sum_exp(x);
    if (LANE == 0 && target(0) == IGNORED_TARGET)
        loss(0) = 0;
    else if (LANE == 0)
        loss(0) = sum.shift - x(checked(op.state, op.place, target(0), x.size)) + sum.rest;
}

// The loss already holds the softmax's denominator, unless it is so large that rounding lost it.
template <typename Y, typename X, typename G>
DEVICE void row_cross_entropy_grad(RowContext, Row<Y> y, Row<X> x, Row<const long> target,
                                   Row<const float> loss, Row<G> g) {
    const long right = target(0);
    const bool counts = right >= 0 && right < x.size;
    LogSum sum = {counts ? (float)x(right) : 0, loss(0)};
    if (!(sum.rest < 64))
        sum = log_sum_exp(x);
    const float scale = g(0);
    auto slope = [&](float logit, long j) {
        return counts ? scale * (exp_for<Y>(logit - sum.shift - sum.rest) - (j == right)) : 0;
    };
    const long packs = y.packs() ? x.packs() : 0;
    EACH_IN_ROW(j, packs) {
        const auto logits = load_pack<8>(x.at + j * 8);
        Pack<Y, 8> slopes;
        EACH_OF(e, 8) slopes.at[e] = slope(logits.at[e], j * 8 + e);
        store_pack(y.at + j * 8, slopes);
    }
    for (long j = packs * 8 + LANE; j < x.size; j += 32)
        y(j) = slope(x(j), j);
}
