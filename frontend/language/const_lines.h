// Gives a file's settings other values by editing its text, and leaves everything else as it was.
#pragma once

#include "frontend/language/ast.h"

typedef struct {
    const char *name;
    const Expr *value;
    const char *start, *end; // of the value, in the file's text
    const char *comment;     // from the `#` after the value to the line's end, or ""
    Value replacement;       // MISSING keeps the value as it is written
} ConstLine;

typedef LIST(ConstLine) ConstLines;

// In the order of the text.
ConstLines const_lines_find(Arena *arena, const File *file);

// Appends the text of `file`, with the replacements as literals. Whatever a string holds, it stays
// one string.
void const_lines_rewrite(Text *out, const File *file, ConstLines lines);
