// The primitives under the convolutions and pools of library/layers.model.
#include "frontend/builtins/builtin.h"

#include "ir/build.h"

// An integer stands for the same in both directions.
static bool read_pair(Evaluator *ev, const char *what, Value given, int64_t pair[2]) {
    bool is_pair = given.kind == VALUE_LIST && given.list->count == 2;
    for (int axis = 0; axis < 2; axis++) {
        Value item = is_pair ? given.list->items[axis] : given;
        if (item.kind != VALUE_INT)
            return eval_mismatch(ev, what, "an integer or a pair of them", given);
        pair[axis] = item.integer;
    }
    return true;
}

static Value run_pair(Evaluator *ev, const Value *args) {
    int64_t pair[2] = {0};
    const char *what = arena_printf(ev->scratch, "`%s`", args[1].string);
    if (!read_pair(ev, what, args[0], pair))
        return MISSING;
    if (pair[0] < 1 || pair[1] < 1)
        return eval_failure(ev, "%s must be 1 or more", what);
    Value items[] = {value_int(pair[0]), value_int(pair[1])};
    return value_list(ev->scratch, arena_copy(ev->scratch, items, sizeof items), 2);
}

static Value run_conv(Evaluator *ev, const Value *args) {
    Window window = {.groups = args[5].integer};
    if (!read_pair(ev, "`stride`", args[2], window.stride) ||
        !read_pair(ev, "`padding`", args[3], window.padding) ||
        !read_pair(ev, "`dilation`", args[4], window.dilation))
        return MISSING;
    return eval_tensor(ev,
                       ir_conv(ev->graph, args[0].tensor, args[1].tensor, window, args[6].integer));
}

static Value pool(Evaluator *ev, Op op, const Value *args) {
    Window window = {.dilation = {1, 1}};
    if (!read_pair(ev, "`kernel`", args[1], window.kernel) ||
        !read_pair(ev, "`stride`", args[2], window.stride) ||
        !read_pair(ev, "`padding`", args[3], window.padding))
        return MISSING;
    return eval_tensor(ev, ir_pool(ev->graph, op, args[0].tensor, window));
}

static Value run_max_pool(Evaluator *ev, const Value *args) {
    return pool(ev, OP_MAX_POOL, args);
}

static Value run_avg_pool(Evaluator *ev, const Value *args) {
    return pool(ev, OP_AVG_POOL, args);
}

#define POOL_PARAMETERS \
    "(x: tensor, kernel: int or list, stride: int or list = kernel, padding: int or list = 0)"

const Builtin builtins_image[] = {
    {"max_pool2d" POOL_PARAMETERS, run_max_pool},
    {"avg_pool2d" POOL_PARAMETERS, run_avg_pool},
    {"_conv(x: tensor, weight: tensor, stride, padding, dilation, groups: int, transposed: bool)",
     run_conv},
    {"_pair(value, what: string)", run_pair},
    {0},
};
