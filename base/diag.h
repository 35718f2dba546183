// Errors in what the user gave us. A function that can fail takes a Diag, records the first error
// there and returns false or NULL. Only the command line prints it.
#ifndef STEPC_DIAG_H
#define STEPC_DIAG_H

#include <stdbool.h>

#include "base/text.h"

typedef struct {
    const char *path; // as it is shown to the user
    const char *text; // UTF-8, with "\n" line ends and a NUL after the last
} Source;

typedef struct {
    const Source *source;
    int offset; // in bytes
    int line;   // from 1
} Place;

// Start one with `Diag diag = {.message.arena = arena}`.
typedef struct {
    Text message; // whole lines, ready to print
    bool failed;
} Diag;

// "stepc: error: ...". Always returns false.
bool diag_error(Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

// "file:line:column: error: ...", then the source line and a caret. Always returns false.
bool diag_error_at(Diag *diag, Place place, const char *format, ...) PRINTF_LIKE(3, 4);

// Adds an indented line under the error.
void diag_note(Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

// From 1, in characters.
int place_column(Place place);

// The source line that holds `place`, without its line end.
const char *place_line_text(Arena *arena, Place place);

// The candidate that `word` is most likely a misspelling of, or NULL if none is close.
const char *diag_nearest(const char *word, const char *const *candidates, int count);

#endif
