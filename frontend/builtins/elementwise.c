// Functions of each element. Those that Python's math has also take plain numbers.
#include "frontend/builtins/builtin.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "ir/build.h"

static const struct {
    const char *name;
    double (*function)(double);
} plain_functions[] = {{"exp", exp}, {"log", log}, {"sqrt", sqrt},
                       {"sin", sin}, {"cos", cos}, {"tanh", tanh}};

static Value apply(Evaluator *ev, Elementwise row, const Value *args) {
    Node *inputs[3] = {0};
    for (int i = 0; i < ir_elementwise_arity(row); i++)
        inputs[i] = eval_node(ev, args[i]);
    return eval_tensor(ev, ir_elementwise(ev->graph, row, inputs));
}

static Value plain_result(Evaluator *ev, double argument, double result) {
    if (isnan(result) || (isinf(result) && isfinite(argument)))
        return eval_failure(ev, "there is no finite result for %g", argument);
    return value_float(result);
}

// The row of elementwise.def that has the builtin's name.
static Value run_row(Evaluator *ev, const Value *args) {
    const char *name = ev->frame->block->name;
    name += name[0] == '_';
    for (int i = 0; i < COUNT_OF(plain_functions) && value_is_number(args[0]); i++) {
        double x = value_real(args[0]);
        if (strcmp(name, plain_functions[i].name) == 0)
            return plain_result(ev, x, plain_functions[i].function(x));
    }
    Elementwise row = EW_copy;
    bool found = ir_find_elementwise(name, &row);
    assert(found);
    return apply(ev, row, args);
}

static Value run_abs(Evaluator *ev, const Value *args) {
    if (args[0].kind == VALUE_TENSOR)
        return apply(ev, EW_abs, args);
    return value_real(args[0]) < 0 ? eval_unary(ev, OPERATOR_NEGATE, args[0]) : args[0];
}

// With one bound this is no `maximum` or `minimum`, which would halve the gradient at the bound.
static Value run_clamp(Evaluator *ev, const Value *args) {
    bool has_low = args[1].kind != VALUE_NONE, has_high = args[2].kind != VALUE_NONE;
    if (has_low && has_high)
        return apply(ev, EW_clamp, args);
    if (!has_low && !has_high)
        return args[0];
    Graph *graph = ev->graph;
    Node *x = args[0].tensor, *bound = eval_node(ev, args[has_low ? 1 : 2]);
    Node *beyond = has_low ? IR_EW(graph, less, x, bound) : IR_EW(graph, less, bound, x);
    return eval_tensor(ev, IR_EW(graph, where, beyond, bound, x));
}

static Value extreme(Evaluator *ev, const List *values, Elementwise row) {
    if (values->count == 1 && values->items[0].kind == VALUE_LIST)
        values = values->items[0].list;
    else if (values->count == 1)
        return eval_failure(ev,
                            "it takes two or more values, one list, or a tensor and `dim = ...`");
    if (values->count == 0)
        return eval_failure(ev, "there are no values to choose from");
    Value best = values->items[0];
    for (int i = 0; i < values->count && best.kind; i++) {
        Value next = values->items[i];
        if (next.kind != VALUE_TENSOR && !value_is_number(next) &&
            !eval_mismatch(ev, "each value", "a tensor or a number", next))
            return MISSING;
        if (best.kind == VALUE_TENSOR || next.kind == VALUE_TENSOR)
            best = i ? apply(ev, row, (Value[3]){best, next}) : best;
        else if (value_compare_numbers(next, best) == (row == EW_maximum ? 1 : -1))
            best = next;
    }
    return eval_spend(ev, values->count) ? best : MISSING;
}

// Along `dim`, if that is given. The least is the largest of the negatives.
static Value extreme_along(Evaluator *ev, const Value *args, Elementwise row) {
    const List *values = args[0].list;
    if (args[1].kind == VALUE_NONE)
        return extreme(ev, values, row);
    if (values->count != 1 || values->items[0].kind != VALUE_TENSOR)
        return eval_failure(ev, "with `dim` it takes one tensor");
    Node *x = values->items[0].tensor;
    if (row == EW_maximum)
        return builtin_reduce(ev, REDUCE_MAX, x, args[1], args[2]);
    Value largest = builtin_reduce(ev, REDUCE_MAX, IR_EW(ev->graph, neg, x), args[1], args[2]);
    return largest.kind ? eval_unary(ev, OPERATOR_NEGATE, largest) : MISSING;
}

static Value run_min(Evaluator *ev, const Value *args) {
    return extreme_along(ev, args, EW_minimum);
}

static Value run_max(Evaluator *ev, const Value *args) {
    return extreme_along(ev, args, EW_maximum);
}

static Value run_int(Evaluator *ev, const Value *args) {
    Value x = args[0];
    if (x.kind == VALUE_TENSOR)
        return eval_tensor(ev, ir_cast(ev->graph, x.tensor, DTYPE_INT64));
    if (value_is_integer(x))
        return value_int(x.integer);
    if (x.real < -0x1p63 || x.real >= 0x1p63)
        return eval_failure(ev, "%g does not fit in 64 bits", x.real);
    return value_int((int64_t)x.real);
}

static Value run_float(Evaluator *ev, const Value *args) {
    if (args[0].kind == VALUE_TENSOR)
        return eval_tensor(ev, ir_cast(ev->graph, args[0].tensor, DTYPE_FP32));
    return value_float(value_real(args[0]));
}

const Builtin builtins_elementwise[] = {
#define OPERANDS_1 "(x: tensor or float)"
#define OPERANDS_2 "(a: tensor or float, b: tensor or float)"
#define OPERANDS_3 "(a: tensor or float, b: tensor or float, c: tensor or float)"
#define REAL(name, arity, ...) {#name OPERANDS_##arity, run_row},
#define BOTH REAL
#define FUNCTIONS_ONLY
#include "base/tables/elementwise.def"
    {"_muladd(a: tensor, b: tensor or float, c: tensor or float)", run_row},
    {"_hardtanh(x: tensor, lo: float, hi: float)", run_row},
    {"_elu(x: tensor, alpha: float)", run_row},
    {"_gelu(x: tensor or float)", run_row},
    {"_gelu_tanh(x: tensor or float)", run_row},
    {"where(c: tensor or bool, a: tensor or float, b: tensor or float)", run_row},
    {"abs(x: tensor or float)", run_abs},
    {"clamp(x: tensor, lo: tensor or float or none = none, hi: tensor or float or none = none)",
     run_clamp},
    {"floor(x: tensor)", run_row},
    {"round(x: tensor)", run_row},
    {"min(*values, dim: int or list or none = none, keepdim: bool = false)", run_min},
    {"max(*values, dim: int or list or none = none, keepdim: bool = false)", run_max},
    {"int(x: tensor or float or bool)", run_int},
    {"float(x: tensor or float or bool)", run_float},
    {0},
};
