// Operators: Python's on plain values, with overflow as an error, and PyTorch's on tensors.
#include "frontend/language/eval.h"

#include <math.h>
#include <string.h>

#include "frontend/language/limits.h"
#include "ir/build.h"

static const struct {
    const char *symbol, *name;
    Elementwise row;
} operators[] = {
#define OPERATOR(NAME, symbol, level, name, row) {symbol, name, EW_##row},
#include "frontend/language/operators.def"
#undef OPERATOR
};

static bool is_comparison(Operator op) {
    return op >= OPERATOR_EQUAL && op <= OPERATOR_GREATER_EQUAL;
}

static bool is_division(Operator op) {
    return op == OPERATOR_DIVIDE || op == OPERATOR_FLOOR_DIVIDE || op == OPERATOR_MODULO;
}

static Value unsupported(Evaluator *ev, Operator op, Value a, Value b) {
    return eval_failure(ev, "`%s` cannot take %s and %s", operators[op].symbol,
                        value_describe(ev->scratch, a), value_describe(ev->scratch, b));
}

// Integers

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1; exponent; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*result, base, result))
            return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return true;
    }
    return false;
}

static bool integer_overflows(Operator op, int64_t a, int64_t b, int64_t *result) {
    switch (op) {
    case OPERATOR_ADD: return __builtin_add_overflow(a, b, result);
    case OPERATOR_SUBTRACT: return __builtin_sub_overflow(a, b, result);
    case OPERATOR_MULTIPLY: return __builtin_mul_overflow(a, b, result);
    case OPERATOR_POWER: return power_overflows(a, b, result);
    default: break;
    }
    if (b == -1) { // the one divisor with which C's division can trap
        *result = 0;
        return op == OPERATOR_FLOOR_DIVIDE && __builtin_sub_overflow(0, a, result);
    }
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *result = op == OPERATOR_MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
    return false;
}

static Value on_integers(Evaluator *ev, Operator op, int64_t a, int64_t b) {
    int64_t result = 0;
    if (integer_overflows(op, a, b, &result))
        return eval_failure(ev, "the result of `%s` does not fit in 64 bits", operators[op].symbol);
    return value_int(result);
}

// Floats

static double float_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double float_result(Operator op, double a, double b) {
    switch (op) {
    case OPERATOR_ADD: return a + b;
    case OPERATOR_SUBTRACT: return a - b;
    case OPERATOR_MULTIPLY: return a * b;
    case OPERATOR_DIVIDE: return a / b;
    case OPERATOR_FLOOR_DIVIDE: return round((a - float_modulo(a, b)) / b);
    case OPERATOR_MODULO: return float_modulo(a, b);
    default: return pow(a, b);
    }
}

static Value on_floats(Evaluator *ev, Operator op, double a, double b) {
    double result = float_result(op, a, b);
    if (isnan(result) || (isinf(result) && isfinite(a) && isfinite(b)))
        return eval_failure(ev, "%g %s %g is not a finite number", a, operators[op].symbol, b);
    return value_float(result);
}

static Value on_numbers(Evaluator *ev, Operator op, Value a, Value b) {
    if (op == OPERATOR_MATMUL)
        return unsupported(ev, op, a, b);
    if (is_division(op) && value_real(b) == 0)
        return eval_failure(ev, "division by zero");
    if (!value_is_integer(a) || !value_is_integer(b) || op == OPERATOR_DIVIDE ||
        (op == OPERATOR_POWER && b.integer < 0))
        return on_floats(ev, op, value_real(a), value_real(b));
    return on_integers(ev, op, a.integer, b.integer);
}

// Comparisons

static bool order_satisfies(Operator op, int order) {
    switch (op) {
    case OPERATOR_LESS: return order < 0;
    case OPERATOR_LESS_EQUAL: return order <= 0;
    case OPERATOR_GREATER: return order > 0;
    default: return order >= 0;
    }
}

static Value compare(Evaluator *ev, Operator op, Value a, Value b) {
    if (a.kind == VALUE_LIST && !eval_spend(ev, a.list->weight))
        return MISSING;
    if (op == OPERATOR_EQUAL || op == OPERATOR_NOT_EQUAL)
        return value_bool(value_equal(a, b) == (op == OPERATOR_EQUAL));
    if (value_is_number(a) && value_is_number(b))
        return value_bool(order_satisfies(op, value_compare_numbers(a, b)));
    if (a.kind == VALUE_STRING && b.kind == VALUE_STRING)
        return value_bool(order_satisfies(op, strcmp(a.string, b.string)));
    return unsupported(ev, op, a, b);
}

static Value contains(Evaluator *ev, Value item, Value list) {
    if (item.kind == VALUE_TENSOR || list.kind != VALUE_LIST)
        return unsupported(ev, OPERATOR_IN, item, list);
    if (!eval_spend(ev, list.list->weight))
        return MISSING;
    for (int i = 0; i < list.list->count; i++)
        if (value_equal(item, list.list->items[i]))
            return value_bool(true);
    return value_bool(false);
}

// Lists and strings

static Value repeat(Evaluator *ev, const List *list, int64_t times) {
    if (times <= 0 || list->count == 0)
        return value_list(ev->scratch, NULL, 0);
    if (times > MAX_LIST_ITEMS / list->weight)
        return eval_failure(ev, "a list holds at most %d items", MAX_LIST_ITEMS);
    int count = list->count * (int)times;
    Value *items = ARENA_NEW(ev->scratch, Value, count);
    for (int i = 0; i < count; i++)
        items[i] = list->items[i % list->count];
    return value_list(ev->scratch, items, count);
}

static Value on_sequences(Evaluator *ev, Operator op, Value a, Value b) {
    if (op == OPERATOR_MULTIPLY && a.kind == VALUE_LIST && value_is_integer(b))
        return repeat(ev, a.list, b.integer);
    if (op == OPERATOR_MULTIPLY && value_is_integer(a) && b.kind == VALUE_LIST)
        return repeat(ev, b.list, a.integer);
    if (op == OPERATOR_ADD && a.kind == VALUE_LIST && b.kind == VALUE_LIST)
        return eval_checked_list(ev, value_join_lists(ev->scratch, a.list, b.list));
    if (op != OPERATOR_ADD || a.kind != VALUE_STRING || b.kind != VALUE_STRING)
        return unsupported(ev, op, a, b);
    Text *text = eval_draft(ev);
    text_printf(text, "%s%s", a.string, b.string);
    return eval_checked_string(ev, text);
}

// Tensors

static Node *compare_nodes(Graph *graph, Elementwise row, Node *a, Node *b) {
    return ir_cast(graph, ir_elementwise(graph, row, (Node *[3]){a, b}), DTYPE_INT64);
}

static Node *is_nonzero(Graph *graph, Node *x) {
    return compare_nodes(graph, EW_not_equal, x, ir_integer(graph, 0));
}

static Node *combine_nodes(Graph *graph, Operator op, Node *a, Node *b) {
    Elementwise row = operators[op].row;
    if (op == OPERATOR_MATMUL)
        return ir_matmul(graph, a, b);
    if (op == OPERATOR_GREATER || op == OPERATOR_GREATER_EQUAL)
        return compare_nodes(graph, row, b, a);
    if (is_comparison(op))
        return compare_nodes(graph, row, a, b);
    if (op == OPERATOR_AND || op == OPERATOR_OR) {
        a = is_nonzero(graph, a);
        b = is_nonzero(graph, b);
    }
    return ir_elementwise(graph, row, (Node *[3]){a, b});
}

static Value on_tensors(Evaluator *ev, Operator op, Value a, Value b) {
    eval_set_origin(ev, operators[op].name, (Value[]){a, b}, 2);
    Node *left = eval_node(ev, a);
    Node *right = eval_node(ev, b);
    return eval_tensor(ev, combine_nodes(ev->graph, op, left, right));
}

static bool is_numeric(Value value) {
    return value.kind == VALUE_TENSOR || value_is_number(value);
}

Value eval_binary(Evaluator *ev, Operator op, Value a, Value b) {
    if (op == OPERATOR_IN)
        return contains(ev, a, b);
    if (is_numeric(a) && is_numeric(b) && (a.kind == VALUE_TENSOR || b.kind == VALUE_TENSOR))
        return on_tensors(ev, op, a, b);
    if (is_comparison(op))
        return compare(ev, op, a, b);
    if (value_is_number(a) && value_is_number(b))
        return on_numbers(ev, op, a, b);
    return on_sequences(ev, op, a, b);
}

static Value on_tensor(Evaluator *ev, Operator op, Value a) {
    Graph *graph = ev->graph;
    eval_set_origin(ev, operators[op].name, &a, 1);
    if (op == OPERATOR_NOT)
        return eval_tensor(ev, compare_nodes(graph, EW_equal, a.tensor, ir_integer(graph, 0)));
    return op == OPERATOR_PLUS ? a : eval_tensor(ev, IR_EW(graph, neg, a.tensor));
}

Value eval_unary(Evaluator *ev, Operator op, Value a) {
    if (a.kind == VALUE_TENSOR)
        return on_tensor(ev, op, a);
    bool truth = false;
    if (op == OPERATOR_NOT)
        return eval_truth(ev, a, &truth) ? value_bool(!truth) : MISSING;
    if (!value_is_number(a))
        return eval_failure(ev, "`%s` cannot take %s", operators[op].symbol,
                            value_describe(ev->scratch, a));
    if (a.kind == VALUE_FLOAT)
        return op == OPERATOR_PLUS ? a : value_float(-a.real);
    return on_integers(ev, op == OPERATOR_PLUS ? OPERATOR_ADD : OPERATOR_SUBTRACT, 0, a.integer);
}
