// The breakdown as a table: the profiler's in `run`, and one without times in `count`.
#include "cli/render.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cli/figure.h"
#include "report/table.h"

enum { TREE_INDENT = 2, SHAPES_WIDTH = 23 };

typedef struct {
    const cJSON *json;
    int position;
} Row;

typedef struct {
    Text *out;
    const cJSON *report;
    LIST(Row) rows;
    int shown; // how many of the rows, from the first
    bool tree;
    FlopUnit unit;
} Sheet;

static bool grouped_by(const Sheet *sheet, const char *word) {
    return strcmp(json_string(sheet->report, "group_by"), word) == 0;
}

static double sum_of(const Sheet *sheet, const char *key) {
    double sum = 0;
    for (int i = 0; i < sheet->rows.count; i++)
        sum += json_number(sheet->rows.items[i].json, key);
    return sum;
}

static int by_position(const void *left, const void *right) {
    return ((const Row *)left)->position - ((const Row *)right)->position;
}

static int by_total_flops(const void *left, const void *right) {
    double a = json_number(((const Row *)left)->json, "total_flops");
    double b = json_number(((const Row *)right)->json, "total_flops");
    return a == b ? by_position(left, right) : a > b ? -1 : 1;
}

// A tree loses its lightest rows, not its last. No module outweighs its parent, so none is
// orphaned.
static void prune_tree(Sheet *sheet) {
    qsort(sheet->rows.items, (size_t)sheet->rows.count, sizeof(Row), by_total_flops);
    qsort(sheet->rows.items, (size_t)sheet->shown, sizeof(Row), by_position);
}

static Sheet open_sheet(Text *out, const cJSON *report) {
    Sheet sheet = {.out = out, .report = report, .tree = !json_string(report, "sort_by")};
    double least_flops = NAN;
    for (const cJSON *row = json_get(report, "breakdown")->child; row; row = row->next) {
        LIST_PUSH(out->arena, &sheet.rows, (Row){row, sheet.rows.count});
        if (json_number(row, "flops") > 0)
            least_flops = fmin(least_flops, json_number(row, "flops"));
    }
    sheet.unit = units_of_flops(least_flops); // as PyTorch chooses it
    sheet.shown = (int)fmin(sheet.rows.count, json_number(report, "row_limit"));
    assert(sheet.shown >= 0 && sheet.shown <= sheet.rows.count);
    if (sheet.tree && sheet.shown < sheet.rows.count)
        prune_tree(&sheet);
    return sheet;
}

static const char *name_cell(const Sheet *sheet, const cJSON *row) {
    Arena *arena = sheet->out->arena;
    const char *name = json_string(row, "name"), *label = json_string(row, "label");
    double repeats = json_number(row, "repeats");
    if (sheet->tree && label)
        return arena_printf(arena, "%*s%s", TREE_INDENT * (int)json_number(row, "depth"), "",
                            label);
    if (grouped_by(sheet, "line"))
        return basename(name);
    return repeats > 1 ? arena_printf(arena, "%s (x%.0f)", name, repeats) : name;
}

static const char *flops_heading(const Sheet *sheet) {
    return arena_printf(sheet->out->arena, "Total %sFLOPs", sheet->unit.prefix);
}

static const char *flops_cell(const Sheet *sheet, double flops) {
    return flops > 0 ? arena_printf(sheet->out->arena, "%.3f", flops / sheet->unit.size)
                     : FIGURE_NONE;
}

// "[64,256] [256,256]". Unless rows differ by their shapes, a long list is cut to its first tensor.
static const char *short_shapes(const Sheet *sheet, const char *shapes) {
    Text text = {.arena = sheet->out->arena};
    for (const char *c = shapes; *c; c++)
        if (*c != ' ')
            text_append(&text, *c == ',' && c[-1] == ']' ? " " : c, 1);
    const char *all = text_string(&text);
    if (text.length <= SHAPES_WIDTH || grouped_by(sheet, "shape") || !strchr(all, ' '))
        return all;
    return arena_printf(text.arena, "%.*s ...", (int)strcspn(all, " "), all);
}

static const char *first_word(const cJSON *words) {
    return words && words->child ? words->child->valuestring : "";
}

// "net.model:12 +3", where `first` stands for the first of four words.
static const char *and_others(const Sheet *sheet, const char *first, const cJSON *words) {
    int others = cJSON_GetArraySize(words) - 1;
    return others > 0 ? arena_printf(sheet->out->arena, "%s +%d", first, others) : first;
}

static const char *shapes_cell(const Sheet *sheet, const cJSON *row) {
    const cJSON *shapes = json_get(row, "shapes");
    return and_others(sheet, short_shapes(sheet, first_word(shapes)), shapes);
}

// A row that is named after its line tells what is on that line instead.
static const char *source_heading(const Sheet *sheet) {
    return grouped_by(sheet, "line") ? "Layer" : "Source";
}

static const char *source_cell(const Sheet *sheet, const cJSON *row) {
    const cJSON *words = json_get(row, grouped_by(sheet, "line") ? "layers" : "sources");
    return and_others(sheet, basename(first_word(words)), words);
}

// The rows' own figures together, as one more row. The caller deletes it.
static cJSON *total_row(const Sheet *sheet) {
    static const char *const keys[] = {"calls", "flops", "hardware_flops", "bytes", "self_s"};
    cJSON *total = cJSON_CreateObject();
    json_add_string(total, "name", "Total");
    for (int i = 0; i < COUNT_OF(keys); i++)
        json_add_number(total, keys[i], sum_of(sheet, keys[i]));
    json_add_number(total, "total_s", json_number(total, "self_s"));
    return total;
}

typedef void AddRow(Table *table, const Sheet *sheet, const cJSON *row, const cJSON *total);

static void put_rows(const Sheet *sheet, Table *table, AddRow *add_row) {
    cJSON *total = total_row(sheet);
    for (int i = 0; i < sheet->shown; i++)
        add_row(table, sheet, sheet->rows.items[i].json, total);
    int hidden = sheet->rows.count - sheet->shown;
    if (hidden > 0)
        table_add_note(table, figure_hidden_rows(sheet->out, hidden));
    add_row(table, sheet, total, total);
    text_put(sheet->out, "\n\n");
    table_print(sheet->out, table);
    cJSON_Delete(total);
}

static void add_timed_row(Table *table, const Sheet *sheet, const cJSON *row, const cJSON *total) {
    const Text *out = sheet->out;
    double seconds = json_number(row, "self_s"), calls = json_number(row, "calls");
    double gflops = json_number(row, "hardware_flops") / seconds / 1e9;
    double peak = json_number(sheet->report, "peak_used_gflops");
    bool has_rate = isfinite(gflops) && gflops > 0;
    const char *cells[] = {
        name_cell(sheet, row),
        calls > 0 ? figure_percent(out, seconds / json_number(total, "self_s")) : FIGURE_NONE,
        calls > 0 ? figure_time(out, row, "self_s") : FIGURE_NONE,
        figure_time(out, row, "total_s"),
        figure_whole(out, calls),
        flops_cell(sheet, json_number(row, "flops")),
        has_rate ? units_plain(out->arena, gflops) : FIGURE_NONE,
        has_rate ? figure_percent(out, gflops / peak) : FIGURE_NONE,
        shapes_cell(sheet, row),
        source_cell(sheet, row),
    };
    table_add_row(table, cells);
}

void render_timed_breakdown(Text *out, const cJSON *report) {
    Sheet sheet = open_sheet(out, report);
    Table table = {.arena = out->arena, .alignment = "lrrrrrrrll"};
    table_add_row(&table, (const char *[]){"Name", "Self %", "Self", "Total", "Calls",
                                           flops_heading(&sheet), "GFLOP/s", "Peak", "Input Shapes",
                                           source_heading(&sheet)});
    put_rows(&sheet, &table, add_timed_row);
}

// In a tree, a module's figures cover the modules inside it.
static void add_counted_row(Table *table, const Sheet *sheet, const cJSON *row,
                            const cJSON *total) {
    const Text *out = sheet->out;
    const char *order = json_string(sheet->report, "sort_by");
    bool inclusive = row != total && (sheet->tree || strcmp(order, "total") == 0);
    double flops = json_number(row, inclusive ? "total_flops" : "flops");
    const char *cells[] = {
        name_cell(sheet, row),
        figure_whole(out, json_number(row, inclusive ? "total_calls" : "calls")),
        flops_cell(sheet, flops),
        flops > 0 ? figure_percent(out, flops / json_number(total, "flops")) : FIGURE_NONE,
        figure_bytes(out, row, inclusive ? "total_bytes" : "bytes"),
        shapes_cell(sheet, row),
        source_cell(sheet, row),
    };
    table_add_row(table, cells);
}

void render_counted_breakdown(Text *out, const cJSON *report) {
    Sheet sheet = open_sheet(out, report);
    Table table = {.arena = out->arena, .alignment = "lrrrrll"};
    table_add_row(&table, (const char *[]){"Name", "Calls", flops_heading(&sheet), "Share", "Moved",
                                           "Input Shapes", source_heading(&sheet)});
    put_rows(&sheet, &table, add_counted_row);
}
