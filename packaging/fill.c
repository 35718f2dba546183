// A build tool. It fills the @BLANKS@ of the man page and of the bash completion from the tables of
// commands, options, examples and devices.
#include <stdio.h>
#include <string.h>

#include "analysis/devices.h"
#include "cli/help.h"
#include "cli/output.h"

// Its choices, or what --help calls its value. Empty for a flag.
static const char *value_of(Arena *arena, const Option *option) {
    const char *choices = option_choices(arena, option);
    return choices ? choices : option_value_name(arena, option);
}

static void put_version(Text *out) {
    text_put(out, STEPC_VERSION);
}

static void put_commands(Text *out) {
    for (int i = 0; i < command_table_count; i++)
        text_printf(out, "%s%s", i ? " " : "", command_table[i].name);
}

static void put_models(Text *out) {
    help_model_names(out, " ");
}

static void put_devices(Text *out) {
    DeviceList devices = devices_built_in(out->arena);
    for (int i = 0; i < devices.count; i++)
        text_printf(out, "%s%s", i ? " " : "", devices.items[i].id);
}

// A line of the man page that shows `text` as it is, after a request such as ".B " or none.
static void put_roff(Text *out, const char *request, const char *text) {
    text_printf(out, "%s\\&", request);
    for (const char *c = text; *c; c++) {
        switch (*c) {
        case '-': text_put(out, "\\-"); break;
        case '\\': text_put(out, "\\e"); break;
        case '\'': text_put(out, "\\(aq"); break;
        case '`': text_put(out, "\\(ga"); break;
        case '"': text_put(out, "\\(dq"); break;
        default: text_append(out, c, 1);
        }
    }
    text_put(out, "\n");
}

static void put_man_synopsis(Text *out) {
    for (int i = 0; i < command_table_count; i++) {
        put_roff(out, "", help_usage(out->arena, &command_table[i]));
        text_put(out, ".br\n");
    }
}

static void put_man_models(Text *out) {
    help_model_names(out, ", ");
}

static void put_man_devices(Text *out) {
    Text ids = {.arena = out->arena};
    put_devices(&ids);
    put_roff(out, "", text_string(&ids));
}

static void put_man_commands(Text *out) {
    for (int i = 0; i < command_table_count; i++) {
        put_roff(out, ".TP\n.B ", command_table[i].name);
        put_roff(out, "", arena_printf(out->arena, "%s.", command_table[i].summary));
    }
}

static void put_man_option(Text *out, const Option *option) {
    const char *value = value_of(out->arena, option);
    put_roff(out, ".TP\n.B ", arena_printf(out->arena, "%s %s", option->name, value));

    Text meaning = {.arena = out->arena};
    text_put(&meaning, option->help);
    if (option->preset)
        text_printf(&meaning, " (default: %s)", option->preset);
    const char *separator = ". For ";
    for (int i = 0; i < command_table_count; i++) {
        if (!(option->commands & command_table[i].bit))
            continue;
        text_printf(&meaning, "%s%s", separator, command_table[i].name);
        separator = ", ";
    }
    text_put(&meaning, option->sweeps ? ". In a sweep it takes a list." : ".");
    put_roff(out, "", text_string(&meaning));
}

static void put_man_options(Text *out) {
    for (int group = 0; group < option_group_count; group++) {
        put_roff(out, ".SS ", option_groups[group].title);
        for (int i = 0; i < option_groups[group].count; i++)
            put_man_option(out, &option_groups[group].options[i]);
    }
}

static void put_man_examples(Text *out) {
    for (int row = 0; row < command_table_count; row++) {
        const Command *command = &command_table[row];
        for (int i = 0; i < COUNT_OF(command->examples) && command->examples[i]; i++)
            put_roff(out, "", command->examples[i]);
    }
}

// The arms of a `case` on the command.
static void put_bash_commands(Text *out) {
    for (int row = 0; row < command_table_count; row++) {
        const Command *command = &command_table[row];
        text_printf(out, "    %s)\n        operands='%s'\n        options=(\n", command->name,
                    help_operands(command));
        OptionList options = options_of(out->arena, command->bit);
        for (int i = 0; i < options.count; i++)
            text_printf(out, "            [%s]='%s'\n", options.items[i]->name,
                        value_of(out->arena, options.items[i]));
        text_put(out, "        ) ;;\n");
    }
}

// Those that write whole lines take their line's end with them.
static const struct {
    const char *name;
    void (*put)(Text *out);
} blanks[] = {
    {"@VERSION@", put_version},
    {"@COMMANDS@", put_commands},
    {"@MODELS@", put_models},
    {"@DEVICES@", put_devices},
    {"@MAN_SYNOPSIS@\n", put_man_synopsis},
    {"@MAN_MODELS@", put_man_models},
    {"@MAN_COMMANDS@\n", put_man_commands},
    {"@MAN_OPTIONS@\n", put_man_options},
    {"@MAN_DEVICES@\n", put_man_devices},
    {"@MAN_EXAMPLES@\n", put_man_examples},
    {"@BASH_COMMANDS@\n", put_bash_commands},
};

// Writes the blank or the character that `rest` starts with, and returns what follows it.
static const char *put_next(Text *out, const char *rest) {
    for (int i = 0; i < COUNT_OF(blanks); i++) {
        size_t length = strlen(blanks[i].name);
        if (strncmp(rest, blanks[i].name, length) == 0) {
            blanks[i].put(out);
            return rest + length;
        }
    }
    text_append(out, rest, 1);
    return rest + 1;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: fill OUTPUT < TEMPLATE\n", stderr);
        return 2;
    }
    Arena *arena = arena_create();
    Text filled = {.arena = arena};
    for (char line[BUFSIZ]; fgets(line, sizeof line, stdin);)
        for (const char *rest = line; *rest;)
            rest = put_next(&filled, rest);

    Diag diag = {.message.arena = arena};
    bool written = output_text(argv[1], &filled, &diag);
    fputs(text_string(&diag.message), stderr);
    arena_destroy(arena);
    return written ? 0 : 1;
}
