// Text in aligned columns: the first to the left, the others to the right.
#ifndef STEPC_TABLE_H
#define STEPC_TABLE_H

#include "ir/text.h"

// Start one with its arena and its number of columns.
typedef struct {
    Arena *arena;
    int columns;
    LIST(const char *) cells;
} Table;

// `cells` has one for each column. They are not copied.
void table_add_row(Table *table, const char *const *cells);
void table_print(Text *out, const Table *table);

#endif
