// The CUDA primitive for each op of row_ops.def. One warp calls it for one row, with the op's
// results and then its inputs. It follows kernels.cuh.
#include "base/ignored_target.h"

template <typename Type> struct Row {
    Type *at;
    long apart, size;

    __device__ Type &operator()(long j) const {
        return at[j * apart];
    }
};

struct RowContext {
    GpuState *state;
    int place;    // for a fault
    long integer; // the op's attribute
};

// Each round finds the first of the elements that come after the last one found.
DEVICE void row_top_k(RowContext, Row<long> places, Row<const float> x) {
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

DEVICE void row_route(RowContext op, Row<long> order, Row<long> places, Row<long> starts,
                      Row<const long> choices) {
    if (LANE == 0)
        sort_by_expert(order.size, op.integer, order.at, places.at, starts.at, choices.at,
                       choices.apart);
}

DEVICE void row_cross_entropy(RowContext op, Row<float> loss, Row<const float> x,
                              Row<const long> target) {
    Softmax softmax = softmax_of(x, x.size);
    if (LANE == 0 && target(0) == IGNORED_TARGET)
        loss(0) = 0;
    else if (LANE == 0)
        loss(0) =
            softmax.shift - x(checked(op.state, op.place, target(0), x.size)) + logf(softmax.total);
}

DEVICE void row_cross_entropy_grad(RowContext, Row<float> y, Row<const float> x,
                                   Row<const long> target, Row<const float>, Row<const float> g) {
    Softmax softmax = softmax_of(x, x.size);
    const long right = target(0);
    EACH_IN_ROW(j, x.size) {
        y(j) = right < 0 || right >= x.size ? 0 : g(0) * (softmax.of(x(j)) - (j == right));
    }
}
