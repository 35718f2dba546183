#include "frontend/language/lexer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/language/hints.h"
#include "frontend/source.h"

enum { NO_BREAK_SPACE = 0xa0 };

static const char *const reserved_words[] = {"and",  "else", "false", "for",    "if",  "in",
                                             "none", "not",  "or",    "return", "true"};

// A symbol comes before those that it starts with.
static const char *const symbols[] = {"**", "//", "==", "!=", "<=", ">=", "..", "+", "-",
                                      "*",  "/",  "%",  "@",  "<",  ">",  "=",  "(", ")",
                                      "[",  "]",  "{",  "}",  ",",  ":",  ".",  "\""};

Lexer lexer_start(Arena *arena, const Source *source, Diag *diag) {
    return (Lexer){.arena = arena, .diag = diag, .place = {.source = source, .line = 1}};
}

static const char *here(const Lexer *lexer) {
    return lexer->place.source->text + lexer->place.offset;
}

static void skip(Lexer *lexer, size_t length) {
    for (size_t i = 0; i < length; i++, lexer->place.offset++)
        lexer->place.line += *here(lexer) == '\n';
}

static Token take(Lexer *lexer, TokenKind kind, const char *text) {
    Token token = {.kind = kind, .place = lexer->place, .text = text};
    skip(lexer, strlen(text));
    return token;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Beyond ASCII, anything outside the blocks of punctuation and symbols passes for a letter.
static bool is_letter(uint32_t c) {
    if (c < 0xc0)
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == 0xb5;
    return c != 0xd7 && c != 0xf7 && (c < 0x2000 || (c >= 0x3040 && c < 0xd800));
}

static size_t word_length(const char *start) {
    const char *end = start;
    int length = 0;
    while (is_letter(source_character(end, &length)) || is_digit(*end))
        end += length;
    return (size_t)(end - start);
}

static void skip_blanks(Lexer *lexer) {
    for (;;) {
        int length = 0;
        uint32_t c = source_character(here(lexer), &length);
        if (c == '#')
            skip(lexer, strcspn(here(lexer), "\n"));
        else if (c == ' ' || c == '\t' || c == NO_BREAK_SPACE || (c == '\n' && lexer->brackets))
            skip(lexer, (size_t)length);
        else
            return;
    }
}

static Token word(Lexer *lexer) {
    const char *text = arena_string(lexer->arena, here(lexer), word_length(here(lexer)));
    for (int i = 0; i < COUNT_OF(reserved_words); i++)
        if (strcmp(text, reserved_words[i]) == 0)
            return take(lexer, TOKEN_SYMBOL, text);
    return take(lexer, TOKEN_NAME, text);
}

static const char *after_digits(const char *c) {
    while (is_digit(*c) || (*c == '_' && is_digit(c[-1]) && is_digit(c[1])))
        c++;
    return c;
}

static const char *after_fraction_and_exponent(const char *c) {
    if (c[0] == '.' && c[1] != '.') // `0..n` is a range
        c = after_digits(c + 1);
    if (*c != 'e' && *c != 'E')
        return c;
    const char *exponent = c + 1 + (c[1] == '+' || c[1] == '-');
    return is_digit(*exponent) ? after_digits(exponent) : c;
}

static const char *without_underscores(Arena *arena, const char *text) {
    char *copy = arena_alloc(arena, strlen(text) + 1);
    for (char *out = copy; *text; text++)
        if (*text != '_')
            *out++ = *text;
    return copy;
}

static Token number(Lexer *lexer) {
    const char *start = here(lexer);
    const char *whole = after_digits(start), *end = after_fraction_and_exponent(whole);
    size_t stray = word_length(end);
    const char *text = arena_string(lexer->arena, start, (size_t)(end - start) + stray);
    Token token = take(lexer, end == whole ? TOKEN_INTEGER : TOKEN_FLOAT, text);
    const char *digits = without_underscores(lexer->arena, text);
    errno = 0;
    if (token.kind == TOKEN_INTEGER)
        token.integer = strtoll(digits, NULL, 10);
    else
        token.real = strtod(digits, NULL);
    if (stray)
        diag_error_at(lexer->diag, token.place, "`%.40s` is neither a number nor a name", text);
    else if (token.kind == TOKEN_INTEGER ? errno == ERANGE : isinf(token.real))
        diag_error_at(lexer->diag, token.place, "this number does not fit in 64 bits");
    return token;
}

static Token stray_character(Lexer *lexer) {
    int length = 0;
    uint32_t c = source_character(here(lexer), &length);
    const char *text = arena_string(lexer->arena, here(lexer), (size_t)length);
    if (c > ' ' && c < 0x7f)
        diag_error_at(lexer->diag, lexer->place, "unexpected character `%s`", text);
    else
        diag_error_at(lexer->diag, lexer->place, "unexpected character U+%04X", (unsigned)c);
    hints_note(lexer->diag, text);
    return take(lexer, TOKEN_END, "");
}

static Token symbol(Lexer *lexer) {
    char first = *here(lexer);
    if (first == '(' || first == '[')
        lexer->brackets++;
    if ((first == ')' || first == ']') && lexer->brackets)
        lexer->brackets--;
    for (int i = 0; i < COUNT_OF(symbols); i++)
        if (first == symbols[i][0] && strncmp(here(lexer), symbols[i], strlen(symbols[i])) == 0)
            return take(lexer, TOKEN_SYMBOL, symbols[i]);
    return stray_character(lexer);
}

Token lexer_next(Lexer *lexer) {
    skip_blanks(lexer);
    const char *c = here(lexer);
    if (!*c || lexer->diag->failed)
        return take(lexer, TOKEN_END, "");
    if (*c == '\n') {
        Token token = take(lexer, TOKEN_NEWLINE, "");
        skip(lexer, 1);
        return token;
    }
    if (is_digit(c[0]) || (c[0] == '.' && is_digit(c[1])))
        return number(lexer);
    return word_length(c) ? word(lexer) : symbol(lexer);
}

static bool is_escape(const char *c) {
    return (c[0] == '\\' && (c[1] == '"' || c[1] == '\\')) ||
           ((c[0] == '{' || c[0] == '}') && c[1] == c[0]);
}

bool lexer_string_piece(Lexer *lexer, Place opening, const char **text) {
    Text piece = {.arena = lexer->arena};
    const char *c = here(lexer);
    for (; is_escape(c) || !strchr("\"{\\\n", *c); c++) {
        c += is_escape(c);
        text_append(&piece, c, 1);
    }
    *text = text_string(&piece);
    skip(lexer, (size_t)(c - here(lexer)));
    if (*c == '\\')
        return diag_error_at(lexer->diag, lexer->place, "the only escapes are \\\", \\\\ and {{");
    if (*c != '"' && *c != '{')
        return diag_error_at(lexer->diag, opening, "this string has no closing `\"` on its line");
    skip(lexer, 1);
    return *c == '{';
}
