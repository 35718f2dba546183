// A sweep as a table for people.
#include "cli/sweep.h"

#include <math.h>
#include <string.h>

#include "cli/figure.h"
#include "cli/render.h"
#include "report/table.h"

// The last column is for the error of a point that failed.
static const char *const headings[] = {"Step", "IQR", "Tokens/s", "GFLOP/s", "MFU", "Memory", ""};

const char *sweep_value_text(Arena *arena, const cJSON *value) {
    if (!value || cJSON_IsNull(value))
        return "";
    if (cJSON_IsString(value))
        return value->valuestring;
    char *printed = cJSON_PrintUnformatted(value);
    const char *text = arena_string(arena, printed, strlen(printed));
    cJSON_free(printed);
    return text;
}

const char *sweep_point_label(Arena *arena, const cJSON *point) {
    Text label = {.arena = arena};
    const cJSON *value = NULL;
    cJSON_ArrayForEach(value, point) {
        text_printf(&label, "%s%s=%s", label.length ? " " : "", value->string,
                    sweep_value_text(arena, value));
    }
    return text_string(&label);
}

static void fill_figures(const Text *out, const cJSON *run, const char **cells) {
    double tokens = json_number(run, "tokens_per_s");
    const char *figures[COUNT_OF(headings)] = {
        figure_time(out, run, "median_step_s"),
        figure_percent(out, json_number(run, "iqr_step_s") / json_number(run, "median_step_s")),
        isnan(tokens) ? FIGURE_NONE : figure_whole(out, tokens),
        figure_plain(out, run, "achieved_gflops"),
        figure_percent(out, json_number(run, "mfu")),
        figure_bytes(out, json_get(run, "memory"), "total"),
        "",
    };
    memcpy(cells, figures, sizeof figures);
}

static void fill_failure(const Text *out, const char *error, const char **cells) {
    int last = COUNT_OF(headings) - 1;
    for (int i = 0; i < last; i++)
        cells[i] = FIGURE_NONE;
    cells[last] = arena_printf(out->arena, "failed: %s", error);
}

static Table start_table(Arena *arena, const cJSON *axes) {
    int count = cJSON_GetArraySize(axes);
    const char **cells = ARENA_NEW(arena, const char *, count + COUNT_OF(headings));
    Text alignment = {.arena = arena};
    for (int i = 0; i < count; i++) {
        cells[i] = cJSON_GetArrayItem(axes, i)->valuestring;
        text_put(&alignment, "r");
    }
    memcpy(cells + count, headings, sizeof headings);
    text_put(&alignment, "rrrrrrl");
    Table table = {.arena = arena, .alignment = text_string(&alignment)};
    table_add_row(&table, cells);
    return table;
}

static void add_run(const Text *out, Table *table, const cJSON *run) {
    const char **cells = ARENA_NEW(out->arena, const char *, strlen(table->alignment));
    int column = 0;
    for (const cJSON *value = json_get(run, "point")->child; value; value = value->next)
        cells[column++] = sweep_value_text(out->arena, value);
    if (json_get(run, "error"))
        fill_failure(out, json_string(run, "error"), cells + column);
    else
        fill_figures(out, run, cells + column);
    table_add_row(table, cells);
}

void sweep_render(Text *out, const cJSON *report) {
    const cJSON *runs = json_get(report, "runs");
    Table table = start_table(out->arena, json_get(report, "axes"));
    for (const cJSON *run = runs->child; run; run = run->next)
        add_run(out, &table, run);
    render_simulation(out, report);
    table_print(out, &table);
    if (cJSON_IsTrue(json_get(report, "interrupted")))
        text_printf(out, "Interrupted after %s.\n",
                    figure_several(out, cJSON_GetArraySize(runs), "point"));
}
