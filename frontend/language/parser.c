// The parser's movement over tokens, and its errors.
#include "frontend/language/parser.h"

#include <string.h>

#include "frontend/language/limits.h"

Parser parser_start(Arena *arena, const Source *source, Diag *diag) {
    File *file = ARENA_NEW(arena, File, 1);
    *file = (File){.source = source, .top.slots.arena = arena};
    Parser p = {.arena = arena, .diag = diag, .file = file, .block = &file->top};
    p.lexer = lexer_start(arena, source, diag);
    p.token = p.previous = p.first = lexer_next(&p.lexer);
    return p;
}

Token parser_advance(Parser *p) {
    p->previous = p->token;
    p->token = lexer_next(&p->lexer);
    return p->previous;
}

Token parser_peek(const Parser *p) {
    Lexer ahead = p->lexer;
    return lexer_next(&ahead);
}

bool parser_at(const Parser *p, const char *text) {
    return strcmp(p->token.text, text) == 0;
}

bool parser_accept(Parser *p, const char *text) {
    if (!parser_at(p, text))
        return false;
    parser_advance(p);
    return true;
}

void parser_expect(Parser *p, const char *text) {
    if (!parser_accept(p, text))
        parser_unexpected(p, arena_printf(p->arena, "`%s`", text));
}

Token parser_expect_name(Parser *p) {
    if (p->token.kind != TOKEN_NAME)
        parser_unexpected(p, "a name");
    return parser_advance(p);
}

bool parser_more_items(Parser *p, Token open, int count) {
    const char *close = open.text[0] == '(' ? ")" : "]";
    bool separated = count == 0 || parser_accept(p, ",");
    if (p->diag->failed || parser_accept(p, close))
        return false;
    if (separated && p->token.kind != TOKEN_END)
        return true;
    parser_unexpected(p, arena_printf(p->arena, "`,` or `%s`", close));
    if (open.place.line != p->token.place.line)
        diag_note(p->diag, "the `%s` on line %d is still open", open.text, open.place.line);
    return false;
}

bool parser_error(Parser *p, Place place, const char *format, ...) {
    bool first = !p->diag->failed;
    va_list args;
    va_start(args, format);
    if (first)
        diag_error_at(p->diag, place, "%s", arena_vprintf(p->arena, format, args));
    va_end(args);
    p->token = lexer_next(&p->lexer);
    return first;
}

static bool is_decimal_comma(Token token) {
    const char *c = token.place.source->text + token.place.offset;
    return token.place.offset > 0 && c[0] == ',' && c[-1] >= '0' && c[-1] <= '9' && c[1] >= '0' &&
           c[1] <= '9';
}

static const char *advice_on(Token previous, Token found) {
    if (is_decimal_comma(found) || is_decimal_comma(previous))
        return "a fraction takes a point, as in 1.5, and thousands an underscore, as in 1_024";
    if (strcmp(found.text, "=") == 0 && *previous.text && strchr("+-*/@%", *previous.text))
        return "there is no `+=` or the like; write x = x + y";
    if (strcmp(found.text, "\"") == 0 && strcmp(previous.text, "f") == 0)
        return "every string interpolates, so leave out the `f`";
    return NULL;
}

static const char *describe(Arena *arena, Token token) {
    if (token.kind == TOKEN_END)
        return "the end of the file";
    if (token.kind == TOKEN_NEWLINE)
        return "the end of the line";
    return token.text[0] == '"' ? "a string" : arena_printf(arena, "`%s`", token.text);
}

void parser_unexpected(Parser *p, const char *wanted) {
    Token found = p->token;
    if (!parser_error(p, found.place, "expected %s, but found %s", wanted,
                      describe(p->arena, found)))
        return;
    const char *advice = advice_on(p->previous, found);
    if (advice)
        diag_note(p->diag, "%s", advice);
    else if (!hints_note(p->diag, found.text) && p->first.place.offset == p->previous.place.offset)
        hints_note(p->diag, p->first.text);
}

void parser_enter(Parser *p) {
    if (++p->nesting > MAX_NESTING)
        parser_error(p, p->token.place, "this is nested more than %d deep", MAX_NESTING);
}

void parser_leave(Parser *p) {
    p->nesting--;
}

Name parser_variable(Parser *p, Token token) {
    Block *block = p->block;
    int *slot = map_get(&block->slots, token.text);
    if (!slot) {
        slot = arena_copy(p->arena, &block->variables.count, sizeof *slot);
        map_put(&block->slots, token.text, slot);
        LIST_PUSH(p->arena, &block->variables, token.text);
    }
    return (Name){token.text, *slot, token.place};
}
