// Lists of values, which become the axes of a sweep.
#include "cli/options.h"

#include <string.h>

// The length of the first value. A comma inside brackets or quotes belongs to it.
static size_t value_length(const char *list) {
    int depth = 0;
    int quote = 0;
    const char *c = list;
    for (; *c && (*c != ',' || depth > 0 || quote); c++) {
        if (quote && *c == '\\' && c[1])
            c++;
        else if (quote)
            quote = *c == quote ? 0 : quote;
        else if (*c == '"' || *c == '\'')
            quote = (unsigned char)*c;
        else
            depth += (strchr("[({", *c) != NULL) - (strchr("])}", *c) != NULL);
    }
    return (size_t)(c - list);
}

static const char *trimmed(Arena *arena, const char *text, size_t length) {
    size_t start = strspn(text, " ");
    while (length > start && text[length - 1] == ' ')
        length--;
    return arena_string(arena, text + start, length - start);
}

static void split_values(Arena *arena, const char *list, SweepAxis *axis) {
    do {
        size_t length = value_length(list);
        LIST_PUSH(arena, &axis->values, trimmed(arena, list, length));
        list += length;
    } while (*list++ == ',');
}

static bool is_setting(const Option *option) {
    return option->kind == OPTION_DEFINE || option->kind == OPTION_SETTING;
}

// As everywhere, the later of two mentions holds.
static void drop_earlier(Options *options, const SweepAxis *axis) {
    int kept = 0;
    for (int i = 0; i < options->axes.count; i++) {
        SweepAxis old = options->axes.items[i];
        if (strcmp(old.name, axis->name) != 0 || is_setting(old.option) != is_setting(axis->option))
            options->axes.items[kept++] = old;
    }
    options->axes.count = kept;
}

// A bad value is found now, and not when its turn comes.
static bool check_axis(Arena *arena, const SweepAxis *axis, const Options *options, Diag *diag) {
    for (int i = 0; i < options->axes.count; i++)
        if (strcmp(options->axes.items[i].name, axis->name) == 0)
            return diag_error(diag, "a setting and an option named '%s' cannot both be swept",
                              axis->name);
    Options trial = {0};
    for (int i = 0; i < axis->values.count; i++) {
        if (!*axis->values.items[i])
            return diag_error(diag, "the list for '%s' has an empty value", axis->name);
        if (!option_set_axis(arena, axis, axis->values.items[i], &trial, diag))
            return false;
    }
    return true;
}

bool option_set_axis(Arena *arena, const SweepAxis *axis, const char *value, Options *options,
                     Diag *diag) {
    if (axis->option->kind == OPTION_DEFINE)
        value = arena_printf(arena, "%s=%s", axis->name, value);
    return option_set(arena, axis->option, value, options, diag);
}

bool option_set_list(Arena *arena, const Option *option, const char *value, Options *options,
                     Diag *diag) {
    SweepAxis axis = {.option = option, .name = option->name + strlen("--")};
    const char *list = value;
    if (option->kind == OPTION_DEFINE) {
        axis.name = arena_string(arena, value, strcspn(value, "="));
        list += strlen(axis.name) + (strchr(value, '=') != NULL);
    }
    split_values(arena, list, &axis);
    drop_earlier(options, &axis);
    if (axis.values.count == 1)
        return option_set(arena, option, value, options, diag);
    if (!check_axis(arena, &axis, options, diag))
        return false;
    LIST_PUSH(arena, &options->axes, axis);
    return true;
}
