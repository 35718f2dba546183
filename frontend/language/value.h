// What expressions evaluate to. Values are small, passed by copy, and never change.
#pragma once

#include "ir/graph.h"

typedef enum {
    VALUE_MISSING, // an unbound variable, or the result of an evaluation that failed
    VALUE_NONE,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_TENSOR,
    VALUE_INIT,
    VALUE_OPTIMIZER,
    VALUE_KIND_COUNT
} ValueKind;

// Bit k stands for kind k.
typedef unsigned KindSet;

typedef struct List List;

typedef struct {
    ValueKind kind;
    int buffer; // if a tensor was read from a buffer, 1 + its place in Graph.leaves
    union {
        int64_t integer; // also of a bool
        double real;
        const char *string;
        const List *list;
        Node *tensor;
        const Init *init;
        const Optimizer *optimizer;
    };
} Value;

typedef LIST(Value) Values;

struct List {
    const Value *items;
    int count;
    int depth;      // 1 if it holds no list
    int64_t weight; // its items and those of the lists inside it: the work of visiting it
    Values *store;  // the array that it is a prefix of, if that can grow
};

#define MISSING ((Value){.kind = VALUE_MISSING})
#define NONE ((Value){.kind = VALUE_NONE})

Value value_bool(bool truth);
Value value_int(int64_t integer);
Value value_float(double real);
Value value_string(const char *string);
Value value_of_init(Arena *arena, Init init);

// The items are not copied.
Value value_list(Arena *arena, const Value *items, int count);

// Takes time for `b` alone when `a` was not extended before, so appending in a loop is linear.
Value value_join_lists(Arena *arena, const List *a, const List *b);

// As in Python, `true` and `false` count as integers.
bool value_is_integer(Value value);
bool value_is_number(Value value);
double value_real(Value number);

// An initialiser as it is, or a number as a constant one.
Init value_init(Value value);

// Python's rule for a bound of a slice of `size` items: it counts from the end if it is negative
// and is cut to fit. `none` stands for `fallback`.
int64_t value_slice_bound(Value bound, int64_t fallback, int64_t size);

// -1, 0 or 1 as `a` is less than, equal to or greater than `b`.
int value_compare_numbers(Value a, Value b);
bool value_equal(Value a, Value b);

// As string interpolation shows it. A list is cut short once `out` is longer than `limit`.
void value_write(Text *out, Value value, size_t limit);
void value_write_json(Text *out, Value value, size_t limit);

// For messages: "the integer 3", "a tensor float[2, 3]"
const char *value_describe(Arena *arena, Value value);

// "an integer or a list"
const char *value_describe_kinds(Arena *arena, KindSet kinds);

// The kinds that a word stands for in a block's parameter list, or 0.
KindSet value_kinds_named(const char *word);
