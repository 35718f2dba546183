// The kernels that changed most between two reports.
#include "cli/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

enum { MOST_KERNELS = 5 };

// The kernels of one name, summed. Their order and their lines change with any edit.
typedef struct {
    const char *name;
    double old, new;
    double change;
} Tally;

typedef struct {
    Map by_name;
    LIST(Tally *) list;
} Tallies;

static Tally *tally_of(Tallies *tallies, const char *name) {
    Arena *arena = tallies->by_name.arena;
    Tally *tally = map_get(&tallies->by_name, name);
    if (!tally) {
        tally = arena_copy(arena, &(Tally){.name = name}, sizeof *tally);
        map_put(&tallies->by_name, name, tally);
        LIST_PUSH(arena, &tallies->list, tally);
    }
    return tally;
}

static void add_rows(Tallies *tallies, const cJSON *rows, const char *key, bool is_new) {
    const cJSON *row = NULL;
    cJSON_ArrayForEach(row, rows) {
        if (!json_string(row, "name") || !isfinite(json_number(row, key)))
            continue;
        Tally *tally = tally_of(tallies, json_string(row, "name"));
        *(is_new ? &tally->new : &tally->old) += json_number(row, key);
    }
}

// Reports without kernels still have the rows of their table, which match if grouped alike.
static Tallies tally_kernels(Arena *arena, Pair pair, const char *key) {
    Tallies tallies = {.by_name.arena = arena};
    bool has_kernels = json_get(pair.old, "kernel_list") && json_get(pair.new, "kernel_list");
    if (!has_kernels && compare_differs(pair, "group_by"))
        return tallies;
    const char *rows = has_kernels ? "kernel_list" : "breakdown";
    add_rows(&tallies, json_get(pair.old, rows), key, false);
    add_rows(&tallies, json_get(pair.new, rows), key, true);
    return tallies;
}

static int by_change(const void *left, const void *right) {
    const Tally *a = *(Tally *const *)left, *b = *(Tally *const *)right;
    return a->change != b->change ? (a->change > b->change ? -1 : 1) : strcmp(a->name, b->name);
}

cJSON *compare_kernels(Arena *arena, Pair pair, const char *key, double scale) {
    Tallies tallies = tally_kernels(arena, pair, key);
    Tally **ranked = tallies.list.items;
    for (int i = 0; i < tallies.list.count; i++)
        ranked[i]->change = fabs(ranked[i]->new - scale *ranked[i]->old);
    if (ranked)
        qsort(ranked, (size_t)tallies.list.count, sizeof *ranked, by_change);

    cJSON *kernels = cJSON_CreateArray();
    for (int i = 0; i < tallies.list.count && i < MOST_KERNELS && ranked[i]->change > 0; i++) {
        cJSON *kernel = json_append_object(kernels);
        json_add_string(kernel, "name", ranked[i]->name);
        json_add_number(kernel, "old", ranked[i]->old);
        json_add_number(kernel, "new", ranked[i]->new);
    }
    return kernels;
}
