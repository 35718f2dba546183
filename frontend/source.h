// Finds and reads model files. Whatever an editor saved, a Source comes back as valid UTF-8 with
// "\n" line ends and no byte order mark.
#ifndef STEPC_SOURCE_H
#define STEPC_SOURCE_H

#include <stdint.h>

#include "ir/diag.h"

// Takes UTF-8, or UTF-16 with its mark. A byte that is not UTF-8 is read as Latin-1.
const Source *source_decode(Arena *arena, const char *path, const char *bytes, size_t size,
                            Diag *diag);

const Source *source_read(Arena *arena, const char *path, Diag *diag);

// The file `name` if there is one, else the built-in example.
const Source *source_open_model(Arena *arena, const char *name, Diag *diag);

// The path of the file `name` beside `user`. NULL if there is none, or `user` is built in.
const char *source_beside(Arena *arena, const Source *user, const char *name);

// A file of the built-in library or an example, by its name with the extension. NULL if absent.
const Source *source_built_in(Arena *arena, const char *name);

// The same for every path that leads to the same file.
const char *source_real_path(Arena *arena, const char *path);

// "mlp" for "dir/mlp.model"
const char *source_stem(Arena *arena, const char *path);

// The character at `text`, which is NUL-terminated, and its length in bytes.
uint32_t source_character(const char *text, int *length);

#endif
