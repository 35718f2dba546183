// Notes under an error that name its likely cause: a habit from another language, a character
// that a word processor put in, a misspelling.
#pragma once

#include "base/diag.h"
#include "base/map.h"

// Says what to write in place of a word or character. False if there is nothing to say.
bool hints_note(Diag *diag, const char *written);

// The same, or else the nearest of the candidates.
bool hints_suggest(Diag *diag, const char *written, Strings candidates);

// Adds the keys of `map`, but for the primitives, which start with an underscore.
void hints_add_keys(Arena *arena, Strings *words, const Map *map);
