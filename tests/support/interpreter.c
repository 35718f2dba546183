#include "tests/support/interpreter.h"

#include <string.h>

#include "tests/support/reference/reference.h"

// An op that has no reference_NAME does not build.
static Reference *const references[OP_COUNT] = {
#define OP(NAME, name, ...) [OP_##NAME] = reference_##name,
#include "ir/ops/ops.def"
#undef OP
};

static size_t bytes_of(const Node *node) {
    return sizeof(Element) * (size_t)size_of(node);
}

static void initialise(const Node *leaf, Element *stored) {
    const Init *init = &leaf->attr.leaf->init;
    if (init->kind == INIT_VALUES)
        memcpy(stored, init->values, bytes_of(leaf));
    if (init->kind != INIT_CONSTANT)
        return;
    for (int64_t i = 0; i < size_of(leaf); i++) {
        if (leaf->dtype == DTYPE_INT64)
            stored[i].integer = (int64_t)init->a;
        else
            stored[i].real = init->a;
    }
}

Interpreter *interpreter_create(const Graph *graph) {
    Arena *arena = graph->arena;
    Interpreter *interpreter = ARENA_NEW(arena, Interpreter, 1);
    interpreter->graph = graph;
    interpreter->values = ARENA_NEW(arena, Element *, graph->nodes.count);
    interpreter->stored = ARENA_NEW(arena, Element *, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        interpreter->values[id] = arena_alloc(arena, bytes_of(node));
        if (node->op == OP_LEAF) {
            interpreter->stored[id] = arena_alloc(arena, bytes_of(node));
            initialise(node, interpreter->stored[id]);
        }
    }
    return interpreter;
}

static void round_to_float(const Node *node, Element *values) {
    for (int64_t i = 0; i < size_of(node); i++)
        values[i].real = (float)values[i].real;
}

static void clear_results(const Interpreter *interpreter, const Node *node) {
    memset(interpreter->values[node->id], 0, bytes_of(node));
    if (node->next_result)
        clear_results(interpreter, node->next_result);
}

void interpreter_step(Interpreter *interpreter) {
    interpreter->step++;
    const NodeList *nodes = &interpreter->graph->nodes;
    for (int id = 0; id < nodes->count; id++) {
        const Node *node = nodes->items[id];
        Element *out = interpreter->values[id];
        if (node->op != OP_RESULT)
            clear_results(interpreter, node);
        references[node->op](interpreter, node, out);
        if (interpreter->rounds_to_float && dtype_is_float(node->dtype))
            round_to_float(node, out);
    }
}
