// Where the MFU went: the waterfall, and under it the kernels that lose most.
#include "cli/render.h"

#include "cli/figure.h"
#include "report/table.h"

static void put_parts(Text *out, const cJSON *report) {
    double step = json_number(report, "median_step_s");
    Table table = {.arena = out->arena, .alignment = "lrr"};
    table_add_row(&table, (const char *[]){"Where the time went", "Time", "Share"});
    for (const cJSON *part = json_get(report, "waterfall")->child; part; part = part->next) {
        const char *cells[] = {json_string(part, "name"), figure_time(out, part, "seconds"),
                               figure_percent(out, json_number(part, "seconds") / step)};
        table_add_row(&table, cells);
    }
    text_put(out, "\n\n");
    table_print(out, &table);
}

static const char *loser_name(const Text *out, const cJSON *loser) {
    const char *name = json_string(loser, "name");
    double calls = json_number(loser, "calls");
    return calls > 1 ? arena_printf(out->arena, "%s x %s", name, figure_whole(out, calls)) : name;
}

static void put_losers(Text *out, const cJSON *losers) {
    Table table = {.arena = out->arena, .alignment = "lrlll"};
    table_add_row(&table, (const char *[]){"Losing most", "Lost", "Limit", "Source", "Shapes"});
    for (const cJSON *loser = losers->child; loser; loser = loser->next) {
        const char *cells[] = {loser_name(out, loser), figure_time(out, loser, "lost_s"),
                               json_string(loser, "limit"), json_string(loser, "source"),
                               json_string(loser, "shapes")};
        table_add_row(&table, cells);
    }
    text_put(out, "\n");
    table_print(out, &table);
}

void render_waterfall(Text *out, const cJSON *report) {
    put_parts(out, report);
    if (json_get(report, "losers")->child)
        put_losers(out, json_get(report, "losers"));
}
