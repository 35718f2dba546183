// Expressions, by recursive descent over the precedences of operators.def.
#include "frontend/language/parser.h"

#include <string.h>

typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
} Level;

static const struct {
    const char *symbol;
    Level level;
} operators[] = {
#define OPERATOR(NAME, symbol, level, ...) {symbol, LEVEL_##level},
#include "frontend/language/operators.def"
#undef OPERATOR
};

static Expr *parse_level(Parser *p, Level level);

static Expr *make(Parser *p, Expr expr) {
    return arena_copy(p->arena, &expr, sizeof expr);
}

static Expr *literal(Parser *p, Place place, Value value) {
    return make(p, (Expr){.kind = EXPR_LITERAL, .place = place, .literal = value});
}

static Expr *operation(Parser *p, Place place, Operator op, Expr *a, Expr *b) {
    ExprKind kind = b ? EXPR_BINARY : EXPR_UNARY;
    return make(p, (Expr){.kind = kind, .op = op, .place = place, .a = a, .b = b});
}

static void add_item(Parser *p, Expr *list, Expr *item) {
    LIST_PUSH(p->arena, &list->items, item);
}

static Expr *parse_string(Parser *p) {
    Place place = p->token.place;
    Expr *string = make(p, (Expr){.kind = EXPR_STRING, .place = place});
    const char *text = NULL;
    while (lexer_string_piece(&p->lexer, place, &text)) {
        add_item(p, string, literal(p, place, value_string(text)));
        parser_advance(p);
        add_item(p, string, parse_expression(p));
        if (!parser_at(p, "}")) {
            parser_unexpected(p, "`}` after the expression in this string");
            return string;
        }
    }
    add_item(p, string, literal(p, place, value_string(text)));
    parser_advance(p);
    return string;
}

Expr *parse_list(Parser *p, Token open) {
    Expr *list = make(p, (Expr){.kind = EXPR_LIST, .place = open.place});
    while (parser_more_items(p, open, list->items.count))
        add_item(p, list, parse_expression(p));
    return list;
}

// `(a)` groups. A tuple, `(a, b)`, is a list.
static Expr *parse_parentheses(Parser *p) {
    Token open = parser_advance(p);
    Expr *first = parse_expression(p);
    if (parser_accept(p, ")"))
        return first;
    Expr *list = make(p, (Expr){.kind = EXPR_LIST, .place = open.place});
    add_item(p, list, first);
    while (parser_more_items(p, open, list->items.count))
        add_item(p, list, parse_expression(p));
    return list;
}

static Argument parse_argument(Parser *p, bool after_keyword) {
    Argument argument = {.place = p->token.place};
    if (p->token.kind == TOKEN_NAME && strcmp(parser_peek(p).text, "=") == 0) {
        argument.keyword = parser_advance(p).text;
        parser_advance(p);
    } else if (after_keyword) {
        parser_unexpected(p, "`name = value` after a keyword argument");
    }
    argument.value = parse_expression(p);
    return argument;
}

static Expr *parse_call(Parser *p, Token callee) {
    Expr *expr = make(p, (Expr){.kind = EXPR_CALL, .place = callee.place});
    expr->call.callee = callee.text;
    Token open = parser_advance(p);
    Argument argument = {0};
    while (parser_more_items(p, open, expr->call.arguments.count)) {
        argument = parse_argument(p, argument.keyword != NULL);
        LIST_PUSH(p->arena, &expr->call.arguments, argument);
    }
    return expr;
}

static Expr *parse_name(Parser *p) {
    Token name = parser_advance(p);
    if (parser_at(p, "("))
        return parse_call(p, name);
    Name variable = parser_variable(p, name);
    return make(p, (Expr){.kind = EXPR_NAME, .place = name.place, .name = variable});
}

static Expr *parse_primary(Parser *p) {
    Place place = p->token.place;
    if (p->token.kind == TOKEN_NAME)
        return parse_name(p);
    if (p->token.kind == TOKEN_INTEGER)
        return literal(p, place, value_int(parser_advance(p).integer));
    if (p->token.kind == TOKEN_FLOAT)
        return literal(p, place, value_float(parser_advance(p).real));
    if (parser_at(p, "true") || parser_at(p, "false"))
        return literal(p, place, value_bool(parser_advance(p).text[0] == 't'));
    if (parser_at(p, "\""))
        return parse_string(p);
    if (parser_at(p, "["))
        return parse_list(p, parser_advance(p));
    if (parser_at(p, "("))
        return parse_parentheses(p);
    if (!parser_accept(p, "none"))
        parser_unexpected(p, "a value");
    return literal(p, place, NONE);
}

static Expr *parse_subscript(Parser *p, Expr *base) {
    Place place = parser_advance(p).place;
    Expr *expr = make(p, (Expr){.kind = EXPR_INDEX, .place = place, .a = base});
    expr->b = parser_at(p, ":") ? literal(p, place, NONE) : parse_expression(p);
    if (parser_accept(p, ":")) {
        expr->kind = EXPR_SLICE;
        bool open_ended = parser_at(p, "]") || parser_at(p, ",");
        expr->c = open_ended ? literal(p, place, NONE) : parse_expression(p);
    }
    if (parser_at(p, ",") && parser_error(p, p->token.place, "a list takes one index"))
        diag_note(p->diag, "for part of a tensor, write slice(x, dim, start, end)");
    parser_expect(p, "]");
    return expr;
}

static Expr *parse_attribute(Parser *p, Expr *base) {
    parser_advance(p);
    Token name = parser_expect_name(p);
    if (strcmp(name.text, "shape") != 0 &&
        parser_error(p, name.place, "the only attribute is `shape`, but found `%s`", name.text) &&
        !(base->kind == EXPR_NAME && hints_note(p->diag, base->name.text)))
        diag_note(p->diag, "there are no methods; write f(x) in place of x.f()");
    return make(p, (Expr){.kind = EXPR_SHAPE, .place = name.place, .a = base});
}

static Expr *parse_postfix(Parser *p) {
    Expr *expr = parse_primary(p);
    while (parser_at(p, "[") || parser_at(p, "."))
        expr = parser_at(p, "[") ? parse_subscript(p, expr) : parse_attribute(p, expr);
    return expr;
}

static bool accept_operator(Parser *p, Level level, Operator *op) {
    for (int i = 0; i < OPERATOR_COUNT && p->token.kind == TOKEN_SYMBOL; i++) {
        if (operators[i].level == level && parser_accept(p, operators[i].symbol)) {
            *op = (Operator)i;
            return true;
        }
    }
    return false;
}

static Expr *parse_nested(Parser *p, Level level) {
    parser_enter(p);
    Expr *expr = parse_level(p, level);
    parser_leave(p);
    return expr;
}

static Expr *parse_prefix(Parser *p, Level level) {
    Place place = p->token.place;
    Operator op;
    if (!accept_operator(p, level, &op))
        return parse_level(p, level + 1);
    return operation(p, place, op, parse_nested(p, level), NULL);
}

// The exponent may have a sign, and `-2 ** 2` is -4.
static Expr *parse_power(Parser *p) {
    Expr *base = parse_postfix(p);
    Place place = p->token.place;
    if (!parser_accept(p, "**"))
        return base;
    return operation(p, place, OPERATOR_POWER, base, parse_nested(p, LEVEL_SIGN));
}

// `a < b < c` is `a < b and b < c`, and `a not in b` is `not (a in b)`.
static Expr *parse_comparison(Parser *p) {
    Expr *left = parse_level(p, LEVEL_SUM), *chain = NULL;
    for (;;) {
        Place place = p->token.place;
        bool negated = parser_accept(p, "not");
        if (negated && !parser_at(p, "in"))
            parser_unexpected(p, "`in`");
        Operator op;
        if (!accept_operator(p, LEVEL_COMPARE, &op))
            return chain ? chain : left;
        Expr *right = parse_level(p, LEVEL_SUM);
        Expr *link = operation(p, place, op, left, right);
        if (negated)
            link = operation(p, place, OPERATOR_NOT, link, NULL);
        chain = chain ? operation(p, place, OPERATOR_AND, chain, link) : link;
        left = right;
    }
}

static Expr *parse_infix(Parser *p, Level level) {
    Expr *left = parse_level(p, level + 1);
    Operator op;
    while (accept_operator(p, level, &op)) {
        Place place = p->previous.place;
        left = operation(p, place, op, left, parse_level(p, level + 1));
    }
    return left;
}

static Expr *parse_level(Parser *p, Level level) {
    switch (level) {
    case LEVEL_NOT:
    case LEVEL_SIGN: return parse_prefix(p, level);
    case LEVEL_COMPARE: return parse_comparison(p);
    case LEVEL_POWER: return parse_power(p);
    default: return parse_infix(p, level);
    }
}

Expr *parse_expression(Parser *p) {
    parser_enter(p);
    Expr *expr = parse_level(p, LEVEL_OR);
    if (parser_accept(p, "if")) {
        expr = make(p, (Expr){.kind = EXPR_CONDITIONAL, .place = p->previous.place, .a = expr});
        expr->b = parse_level(p, LEVEL_OR);
        parser_expect(p, "else");
        expr->c = parse_expression(p);
    }
    parser_leave(p);
    return expr;
}

Expr *parse_expressions(Parser *p) {
    Expr *first = parse_expression(p);
    if (!parser_at(p, ","))
        return first;
    Expr *list = make(p, (Expr){.kind = EXPR_LIST, .place = first->place});
    add_item(p, list, first);
    while (parser_accept(p, ","))
        add_item(p, list, parse_expression(p));
    return list;
}

const Expr *parse_lone_expression(Arena *arena, const Source *source, Diag *diag) {
    Parser p = parser_start(arena, source, diag);
    const Expr *expr = parse_expression(&p);
    if (p.token.kind != TOKEN_END)
        parser_unexpected(&p, "nothing more");
    return diag->failed ? NULL : expr;
}
