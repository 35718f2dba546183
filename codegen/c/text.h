// Pieces of C source. Whatever comes from a model passes through here, and so stays data.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

#define FORMAT(writer, ...) arena_printf((writer)->arena, __VA_ARGS__)

// A string literal, with its quotes.
const char *c_string(Arena *arena, const char *text);

// Text that is safe inside a // comment, cut if it is long.
const char *c_comment(Arena *arena, const char *text);

const char *c_double(Arena *arena, double value);
const char *c_float(Arena *arena, double value);
const char *c_long(Arena *arena, int64_t value);

// Pastes embedded files, with the embedded files that they include. Each goes in once.
typedef struct {
    Text *out;
    LIST(const char *) pasted;
} Paster;

void c_paste(Paster *paster, const char *path);

// Lines of code, indented by their braces and wrapped between arguments.
typedef struct {
    Text *out;
    int depth;
    bool is_draft; // its lines will change, so they are not wrapped yet
} Code;

void code_line(Code *code, const char *format, ...) PRINTF_LIKE(2, 3);
void code_open(Code *code, const char *format, ...) PRINTF_LIKE(2, 3);
void code_close(Code *code);

// The lines of a draft, each as deep as it was there.
void code_paste(Code *code, const char *draft);

// Closes an initialiser.
void code_close_list(Code *code);
