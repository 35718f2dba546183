#include "frontend/language/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DESCRIPTION_BYTES = 60 };

static const struct {
    const char *word, *any, *this_one;
} kinds_table[VALUE_KIND_COUNT] = {
    [VALUE_MISSING] = {"", "", "nothing"},
    [VALUE_NONE] = {"none", "none", ""},
    [VALUE_BOOL] = {"bool", "true or false", ""},
    [VALUE_INT] = {"int", "an integer", "the integer "},
    [VALUE_FLOAT] = {"float", "a number", "the float "},
    [VALUE_STRING] = {"string", "a string", "the string "},
    [VALUE_LIST] = {"list", "a list", "the list "},
    [VALUE_TENSOR] = {"tensor", "a tensor", "a tensor "},
    [VALUE_INIT] = {"init", "an initialiser", "the initialiser "},
    [VALUE_OPTIMIZER] = {"optimizer", "an optimizer", "the optimizer "},
};

Value value_bool(bool truth) {
    return (Value){.kind = VALUE_BOOL, .integer = truth};
}

Value value_int(int64_t integer) {
    return (Value){.kind = VALUE_INT, .integer = integer};
}

Value value_float(double real) {
    return (Value){.kind = VALUE_FLOAT, .real = real};
}

Value value_string(const char *string) {
    return (Value){.kind = VALUE_STRING, .string = string};
}

Value value_of_init(Arena *arena, Init init) {
    return (Value){.kind = VALUE_INIT, .init = arena_copy(arena, &init, sizeof init)};
}

static Value box_list(Arena *arena, List list) {
    return (Value){.kind = VALUE_LIST, .list = arena_copy(arena, &list, sizeof list)};
}

Value value_list(Arena *arena, const Value *items, int count) {
    List list = {.items = items, .count = count, .depth = 1, .weight = count};
    for (int i = 0; i < count; i++) {
        if (items[i].kind != VALUE_LIST)
            continue;
        list.weight += items[i].list->weight;
        if (items[i].list->depth >= list.depth)
            list.depth = items[i].list->depth + 1;
    }
    return box_list(arena, list);
}

static void push_all(Arena *arena, Values *store, const List *list) {
    for (int i = 0; i < list->count; i++)
        LIST_PUSH(arena, store, list->items[i]);
}

Value value_join_lists(Arena *arena, const List *a, const List *b) {
    Values *store = a->store;
    if (!store || store->count != a->count) {
        store = ARENA_NEW(arena, Values, 1);
        push_all(arena, store, a);
    }
    push_all(arena, store, b);
    int depth = a->depth > b->depth ? a->depth : b->depth;
    return box_list(arena, (List){store->items, store->count, depth, a->weight + b->weight, store});
}

bool value_is_integer(Value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL;
}

bool value_is_number(Value value) {
    return value_is_integer(value) || value.kind == VALUE_FLOAT;
}

double value_real(Value number) {
    return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

Init value_init(Value value) {
    if (value.kind == VALUE_INIT)
        return *value.init;
    return (Init){.kind = INIT_CONSTANT, .a = value_real(value)};
}

int64_t value_slice_bound(Value bound, int64_t fallback, int64_t size) {
    if (bound.kind == VALUE_NONE)
        return fallback;
    if (bound.integer < 0)
        return bound.integer < -size ? 0 : bound.integer + size;
    return bound.integer > size ? size : bound.integer;
}

int value_compare_numbers(Value a, Value b) {
    if (value_is_integer(a) && value_is_integer(b))
        return (a.integer > b.integer) - (a.integer < b.integer);
    return (value_real(a) > value_real(b)) - (value_real(a) < value_real(b));
}

static bool lists_equal(const List *a, const List *b) {
    if (a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (!value_equal(a->items[i], b->items[i]))
            return false;
    return true;
}

bool value_equal(Value a, Value b) {
    if (value_is_number(a) && value_is_number(b))
        return value_compare_numbers(a, b) == 0;
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case VALUE_STRING: return strcmp(a.string, b.string) == 0;
    case VALUE_LIST: return lists_equal(a.list, b.list);
    case VALUE_TENSOR: return a.tensor == b.tensor;
    case VALUE_INIT: return a.init == b.init;
    case VALUE_OPTIMIZER: return a.optimizer == b.optimizer;
    default: return true;
    }
}

static void write_quoted(Text *out, const char *string) {
    text_put(out, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_put(out, "\\");
        if ((unsigned char)*c < ' ')
            text_printf(out, "\\u%04x", (unsigned)*c);
        else
            text_append(out, c, 1);
    }
    text_put(out, "\"");
}

static void write_list(Text *out, const List *list, size_t limit,
                       void (*write_item)(Text *, Value, size_t)) {
    text_put(out, "[");
    for (int i = 0; i < list->count; i++) {
        text_put(out, i ? ", " : "");
        if (out->length > limit) {
            text_put(out, "...");
            break;
        }
        write_item(out, list->items[i], limit);
    }
    text_put(out, "]");
}

static void write_literal(Text *out, Value value, size_t limit) {
    if (value.kind == VALUE_STRING)
        write_quoted(out, value.string);
    else
        value_write(out, value, limit);
}

static void write_init(Text *out, const Init *init) {
    if (init->kind == INIT_CONSTANT)
        text_printf(out, "%g", init->a);
    else
        text_printf(out, "%s(%g, %g)", init->kind == INIT_NORMAL ? "normal" : "uniform", init->a,
                    init->b);
}

void value_write(Text *out, Value value, size_t limit) {
    switch (value.kind) {
    case VALUE_NONE: text_put(out, "none"); break;
    case VALUE_BOOL: text_put(out, value.integer ? "true" : "false"); break;
    case VALUE_INT: text_printf(out, "%" PRId64, value.integer); break;
    case VALUE_FLOAT: text_put(out, text_of_double(out->arena, value.real)); break;
    case VALUE_STRING: text_put(out, value.string); break;
    case VALUE_LIST: write_list(out, value.list, limit, write_literal); break;
    case VALUE_INIT: write_init(out, value.init); break;
    case VALUE_TENSOR:
        text_put(out, value.tensor->dtype == DTYPE_INT64 ? "int" : "float");
        text_put(out, shape_text(out->arena, &value.tensor->shape));
        break;
    case VALUE_OPTIMIZER:
        text_put(out, value.optimizer->kind == OPTIMIZER_SGD ? "sgd" : "adamw");
        break;
    default: break;
    }
}

// What JSON has no form for becomes a string.
void value_write_json(Text *out, Value value, size_t limit) {
    if (value.kind == VALUE_NONE) {
        text_put(out, "null");
    } else if (value.kind == VALUE_LIST) {
        write_list(out, value.list, limit, value_write_json);
    } else if (value_is_number(value) && isfinite(value_real(value))) {
        value_write(out, value, limit);
    } else {
        Text text = {.arena = out->arena};
        value_write(&text, value, limit);
        write_quoted(out, text_string(&text));
    }
}

const char *value_describe(Arena *arena, Value value) {
    Text text = {.arena = arena};
    text_put(&text, kinds_table[value.kind].this_one);
    write_literal(&text, value, DESCRIPTION_BYTES);
    return text_string(&text);
}

const char *value_describe_kinds(Arena *arena, KindSet kinds) {
    if (kinds & 1U << VALUE_FLOAT)
        kinds &= ~(1U << VALUE_INT); // "a number" covers it
    Text text = {.arena = arena};
    for (int kind = VALUE_KIND_COUNT - 1; kind > VALUE_MISSING; kind--)
        if (kinds & 1U << kind)
            text_printf(&text, "%s%s", text.length ? " or " : "", kinds_table[kind].any);
    return text_string(&text);
}

KindSet value_kinds_named(const char *word) {
    for (int kind = VALUE_NONE; kind < VALUE_KIND_COUNT; kind++)
        if (strcmp(word, kinds_table[kind].word) == 0)
            return 1U << kind | (kind == VALUE_FLOAT ? 1U << VALUE_INT : 0);
    return 0;
}
