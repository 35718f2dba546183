#include "cli/colour.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"

#define RED "\033[1;31m"
#define MAGENTA "\033[1;35m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

static const struct {
    const char *word, *colour;
} labels[] = {{"error:", RED}, {"warning:", MAGENTA}, {"note:", CYAN}};

static bool colour_is_wanted(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !getenv("NO_COLOR") && terminal &&
           strcmp(terminal, "dumb") != 0;
}

// False, with nothing printed, if no label starts at `at`.
static bool print_with_label(const char *message, const char *at) {
    for (int i = 0; i < COUNT_OF(labels); i++) {
        size_t length = strlen(labels[i].word);
        if (strncmp(at, labels[i].word, length) == 0) {
            fprintf(stderr, "%.*s%s%s" PLAIN "%s", (int)(at - message), message, labels[i].colour,
                    labels[i].word, at + length);
            return true;
        }
    }
    return false;
}

void colour_print(const char *message) {
    if (colour_is_wanted())
        for (const char *c = message; *c && *c != '\n'; c++)
            if (strncmp(c, ": ", 2) == 0 && print_with_label(message, c + 2))
                return;
    fputs(message, stderr);
}
