#include "cli/table.h"

#include <string.h>

enum { INDENT = 2, GAP = 3 };

void table_add_row(Table *table, const char *const *cells) {
    for (int column = 0; column < table->columns; column++)
        LIST_PUSH(table->arena, &table->cells, cells[column]);
}

static int *column_widths(const Table *table) {
    int *widths = ARENA_NEW(table->arena, int, table->columns);
    for (int i = 0; i < table->cells.count; i++) {
        int width = (int)strlen(table->cells.items[i]);
        if (width > widths[i % table->columns])
            widths[i % table->columns] = width;
    }
    return widths;
}

void table_print(Text *out, const Table *table) {
    const int *widths = column_widths(table);
    for (int first = 0; first < table->cells.count; first += table->columns) {
        const char *const *cells = &table->cells.items[first];
        text_printf(out, "%*s%-*s", INDENT, "", widths[0], cells[0]);
        for (int column = 1; column < table->columns; column++)
            text_printf(out, "%*s", GAP + widths[column], cells[column]);
        text_put(out, "\n");
    }
}
