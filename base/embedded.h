// Files of the source tree that are built into the binary: examples, the layer library and the
// runtime's source. CMakeLists.txt lists them and cmake/embed.cmake writes the table.
#pragma once

#include "base/diag.h"

// Sorted by path, which is relative to the top of the tree ("examples/mlp.model").
extern const Source embedded_files[];
extern const int embedded_file_count;

// NULL if there is no such file.
const Source *embedded_find(const char *path);
