// Evaluates expressions. Operators and calls have files of their own.
#include "frontend/language/eval.h"

#include <inttypes.h>

#include "frontend/language/limits.h"

static Strings visible_names(Evaluator *ev) {
    const Frame *frame = ev->frame;
    Strings names = {0};
    for (int slot = 0; slot < frame->block->variables.count; slot++)
        if (frame->variables[slot].kind)
            LIST_PUSH(ev->scratch, &names, frame->block->variables.items[slot]);
    hints_add_keys(ev->scratch, &names, &frame->module->settings);
    hints_add_keys(ev->scratch, &names, &ev->library->settings);
    return names;
}

static bool is_top_level_variable(const Evaluator *ev, const char *name) {
    const Frame *top = ev->frame;
    while (top->block->name)
        top = top->caller;
    const int *slot = map_get(&top->block->slots, name);
    return slot && top->variables[*slot].kind;
}

static Value unknown_name(Evaluator *ev, const char *name) {
    eval_error(ev, "`%s` is not defined", name);
    if (is_top_level_variable(ev, name))
        diag_note(ev->diag, "a block sees only its arguments and its file's settings");
    else if (eval_find_callee(ev, name))
        diag_note(ev->diag, "to call it, write %s(...)", name);
    else
        hints_suggest(ev->diag, name, visible_names(ev));
    return MISSING;
}

static Value eval_name(Evaluator *ev, Name name) {
    if (ev->frame->variables[name.slot].kind)
        return ev->frame->variables[name.slot];
    const Value *setting = map_get(&ev->frame->module->settings, name.text);
    if (!setting)
        setting = map_get(&ev->library->settings, name.text);
    return setting ? *setting : unknown_name(ev, name.text);
}

// Evaluates a part of `whole`, and leaves errors pointing at `whole` again.
static bool eval_part(Evaluator *ev, const Expr *whole, const Expr *part, Value *value) {
    *value = eval_expression(ev, part);
    ev->frame->place = whole->place;
    return value->kind != VALUE_MISSING;
}

static Value *eval_items(Evaluator *ev, const Expr *expr) {
    Value *items = ARENA_NEW(ev->scratch, Value, expr->items.count);
    for (int i = 0; i < expr->items.count; i++)
        if (!eval_part(ev, expr, expr->items.items[i], &items[i]))
            return NULL;
    return items;
}

static Value eval_list(Evaluator *ev, const Expr *expr) {
    const Value *items = eval_items(ev, expr);
    if (!items)
        return MISSING;
    return eval_checked_list(ev, value_list(ev->scratch, items, expr->items.count));
}

static Value eval_string(Evaluator *ev, const Expr *expr) {
    const Value *pieces = eval_items(ev, expr);
    if (!pieces)
        return MISSING;
    Text *text = eval_draft(ev);
    for (int i = 0; i < expr->items.count && text->length <= MAX_STRING_BYTES; i++)
        value_write(text, pieces[i], MAX_STRING_BYTES);
    return eval_checked_string(ev, text);
}

bool eval_truth(Evaluator *ev, Value value, bool *truth) {
    if (value.kind == VALUE_TENSOR) {
        eval_mismatch(ev, "a condition", "known at compile time", value);
        diag_note(ev->diag, "to choose by a tensor's elements, write where(condition, a, b)");
        return false;
    }
    if (value_is_number(value))
        *truth = value_real(value) != 0;
    else if (value.kind == VALUE_STRING)
        *truth = value.string[0] != '\0';
    else if (value.kind == VALUE_LIST)
        *truth = value.list->count > 0;
    else
        *truth = value.kind != VALUE_NONE;
    return true;
}

static Value eval_operation(Evaluator *ev, const Expr *expr) {
    Value a, b;
    if (!eval_part(ev, expr, expr->a, &a))
        return MISSING;
    if (expr->kind == EXPR_UNARY)
        return eval_unary(ev, expr->op, a);
    bool truth = false;
    if ((expr->op == OPERATOR_AND || expr->op == OPERATOR_OR) && a.kind != VALUE_TENSOR &&
        eval_truth(ev, a, &truth))
        return truth == (expr->op == OPERATOR_OR) ? a : eval_expression(ev, expr->b);
    return eval_part(ev, expr, expr->b, &b) ? eval_binary(ev, expr->op, a, b) : MISSING;
}

static Value eval_conditional(Evaluator *ev, const Expr *expr) {
    Value condition;
    bool truth = false;
    if (!eval_part(ev, expr, expr->b, &condition) || !eval_truth(ev, condition, &truth))
        return MISSING;
    return eval_expression(ev, truth ? expr->a : expr->c);
}

static const List *eval_indexed(Evaluator *ev, const Expr *expr) {
    Value base;
    if (!eval_part(ev, expr, expr->a, &base))
        return NULL;
    if (base.kind == VALUE_LIST)
        return base.list;
    eval_mismatch(ev, "what is indexed", "a list", base);
    if (base.kind == VALUE_TENSOR)
        diag_note(ev->diag, "for part of a tensor, write slice(x, dim, start, end)");
    return NULL;
}

static Value eval_index(Evaluator *ev, const Expr *expr) {
    const List *list = eval_indexed(ev, expr);
    Value index;
    if (!list || !eval_part(ev, expr, expr->b, &index))
        return MISSING;
    if (!value_is_integer(index) && !eval_mismatch(ev, "an index", "an integer", index))
        return MISSING;
    if (index.integer < -list->count || index.integer >= list->count)
        return eval_failure(ev, "index %" PRId64 " is outside a list of %d", index.integer,
                            list->count);
    return list->items[index.integer < 0 ? index.integer + list->count : index.integer];
}

static Value eval_slice(Evaluator *ev, const Expr *expr) {
    const List *list = eval_indexed(ev, expr);
    Value bounds[2];
    if (!list || !eval_part(ev, expr, expr->b, &bounds[0]) ||
        !eval_part(ev, expr, expr->c, &bounds[1]))
        return MISSING;
    for (int i = 0; i < 2; i++)
        if (bounds[i].kind != VALUE_INT && bounds[i].kind != VALUE_NONE &&
            !eval_mismatch(ev, "a bound", "an integer", bounds[i]))
            return MISSING;
    int64_t start = value_slice_bound(bounds[0], 0, list->count);
    int64_t count = value_slice_bound(bounds[1], list->count, list->count) - start;
    if (count <= 0)
        return value_list(ev->scratch, NULL, 0);
    return eval_spend(ev, count) ? value_list(ev->scratch, list->items + start, (int)count)
                                 : MISSING;
}

static Value eval_shape_of(Evaluator *ev, const Expr *expr) {
    Value x;
    if (!eval_part(ev, expr, expr->a, &x))
        return MISSING;
    if (x.kind != VALUE_TENSOR)
        return eval_failure(ev, "only a tensor has a shape, but found %s",
                            value_describe(ev->scratch, x));
    const Shape *shape = &x.tensor->shape;
    Value *sizes = ARENA_NEW(ev->scratch, Value, shape->rank);
    for (int d = 0; d < shape->rank; d++)
        sizes[d] = value_int(shape->dim[d]);
    return value_list(ev->scratch, sizes, shape->rank);
}

static Value dispatch(Evaluator *ev, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_LITERAL: return expr->literal;
    case EXPR_NAME: return eval_name(ev, expr->name);
    case EXPR_STRING: return eval_string(ev, expr);
    case EXPR_LIST: return eval_list(ev, expr);
    case EXPR_UNARY:
    case EXPR_BINARY: return eval_operation(ev, expr);
    case EXPR_CONDITIONAL: return eval_conditional(ev, expr);
    case EXPR_INDEX: return eval_index(ev, expr);
    case EXPR_SLICE: return eval_slice(ev, expr);
    case EXPR_SHAPE: return eval_shape_of(ev, expr);
    case EXPR_CALL: return eval_call(ev, expr);
    }
    return MISSING;
}

Value eval_expression(Evaluator *ev, const Expr *expr) {
    ev->frame->place = expr->place;
    Value value = eval_enter(ev) ? dispatch(ev, expr) : MISSING;
    eval_leave(ev);
    ev->frame->place = expr->place;
    return value;
}
