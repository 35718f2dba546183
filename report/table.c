#include "report/table.h"

#include <stdbool.h>
#include <string.h>

enum { GAP = 2 };

static int column_count(const Table *table) {
    return (int)strlen(table->alignment);
}

void table_add_cell(Table *table, const char *cell) {
    LIST_PUSH(table->arena, &table->cells, cell);
}

void table_add_row(Table *table, const char *const *cells) {
    for (int column = 0; column < column_count(table); column++)
        table_add_cell(table, cells[column]);
}

// A note is a row that has only its first cell.
void table_add_note(Table *table, const char *note) {
    for (int column = 0; column < column_count(table); column++)
        table_add_cell(table, column == 0 ? note : NULL);
}

int table_rows_shown(int count, long limit) {
    return limit >= 0 && limit < count ? (int)limit : count;
}

static bool is_note(const Table *table, const char *const *cells) {
    return !cells[column_count(table) - 1];
}

// In characters, since names may have accents.
static int width_of(const char *cell) {
    int width = 0;
    for (; *cell; cell++)
        width += (*cell & 0xC0) != 0x80;
    return width;
}

static int *column_widths(const Table *table) {
    int columns = column_count(table);
    int *widths = ARENA_NEW(table->arena, int, columns);
    for (int first = 0; first < table->cells.count; first += columns) {
        const char *const *cells = &table->cells.items[first];
        for (int column = 0; column < columns && !is_note(table, cells); column++)
            if (width_of(cells[column]) > widths[column])
                widths[column] = width_of(cells[column]);
    }
    return widths;
}

// Spaces are held back until text follows them, so that no line ends with any.
static void print_row(Text *out, const Table *table, const char *const *cells, const int *widths) {
    int spaces = 0;
    for (int column = 0; column < column_count(table) && cells[column]; column++) {
        int padding = widths[column] - width_of(cells[column]);
        bool left = table->alignment[column] == 'l';
        spaces += GAP + (left ? 0 : padding);
        if (*cells[column]) {
            text_printf(out, "%*s%s", spaces, "", cells[column]);
            spaces = 0;
        }
        spaces += left ? padding : 0;
    }
    text_put(out, "\n");
}

void table_print(Text *out, const Table *table) {
    const int *widths = column_widths(table);
    for (int first = 0; first < table->cells.count; first += column_count(table))
        print_row(out, table, &table->cells.items[first], widths);
}
