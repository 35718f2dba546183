// What the two halves of the parser share. After an error every token is TOKEN_END, so parsing
// runs out by itself: functions return some node regardless, and only the entry points check.
#pragma once

#include "frontend/language/ast.h"
#include "frontend/language/lexer.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    Lexer lexer; // just past `token`
    Token token;
    Token previous;
    Token first; // of the statement
    File *file;
    Block *block; // whose variables are being named
    int nesting;
} Parser;

Parser parser_start(Arena *arena, const Source *source, Diag *diag);

// Returns the token that it moves past.
Token parser_advance(Parser *p);
Token parser_peek(const Parser *p);
bool parser_at(const Parser *p, const char *text);
bool parser_accept(Parser *p, const char *text);
void parser_expect(Parser *p, const char *text);
Token parser_expect_name(Parser *p);

// Steps through the comma-separated items after `open`; false once it has passed the bracket
// that closes them. `count` items have been read.
bool parser_more_items(Parser *p, Token open, int count);

// Returns whether this was the first error, so that a note may follow.
bool parser_error(Parser *p, Place place, const char *format, ...) PRINTF_LIKE(3, 4);

// "expected WANTED, but found ...", with a hint if this looks like a known slip.
void parser_unexpected(Parser *p, const char *wanted);

void parser_enter(Parser *p);
void parser_leave(Parser *p);

// Gives the name a slot in the current block, unless it has one.
Name parser_variable(Parser *p, Token token);

Expr *parse_expression(Parser *p);

// `a`, or `a, b` as a list
Expr *parse_expressions(Parser *p);

// The items after the bracket `open`, as a list.
Expr *parse_list(Parser *p, Token open);
