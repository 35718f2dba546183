// Text in aligned columns.
#pragma once

#include "base/text.h"

// Start one with its arena and its alignment.
typedef struct {
    Arena *arena;
    const char *alignment; // 'l' or 'r' for each column
    LIST(const char *) cells;
} Table;

// A row is one cell for each column, and they are not copied.
void table_add_cell(Table *table, const char *cell);
void table_add_row(Table *table, const char *const *cells);

// A line that runs across the columns without widening any.
void table_add_note(Table *table, const char *note);

// How many of `count` rows a limit leaves, where -1 is no limit.
int table_rows_shown(int count, long limit);

void table_print(Text *out, const Table *table);
