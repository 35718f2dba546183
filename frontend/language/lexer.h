// Cuts a source into tokens, one at a time. A copy of a Lexer goes on independently, which is how
// the parser looks ahead. After an error there is nothing but TOKEN_END.
#pragma once

#include <stdint.h>

#include "base/diag.h"

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE, // never inside ( ) or [ ]
    TOKEN_NAME,    // words that only start statements, such as `loss`, are names too
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_SYMBOL, // punctuation and reserved words
} TokenKind;

typedef struct {
    TokenKind kind;
    Place place;
    const char *text; // "" for the end of a line or of the file
    int64_t integer;
    double real;
} Token;

typedef struct {
    Arena *arena;
    Diag *diag;
    Place place;  // of the next character
    int brackets; // how many are open
} Lexer;

Lexer lexer_start(Arena *arena, const Source *source, Diag *diag);
Token lexer_next(Lexer *lexer);

// Strings hold expressions, so the parser drives them. After the symbol `"`, or the `}` that ends
// an expression, this reads text. It returns true after a `{`, and false after the closing quote.
bool lexer_string_piece(Lexer *lexer, Place opening, const char **text);
