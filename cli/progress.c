#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "runtime/step.h"

#define SECOND 1000000000L
#define ERASE_LINE "\r\033[K"

static const long quiet_start = 2 * SECOND;
static const long terminal_interval = SECOND / 10;
static const long log_interval = 10 * SECOND;

Progress progress_start(void) {
    long now = clock_nanoseconds();
    return (Progress){.start = now, .due = now + quiet_start, .terminal = isatty(STDERR_FILENO)};
}

void progress_update(Progress *progress, const char *activity, long index, long count) {
    long now = clock_nanoseconds();
    if (now < progress->due)
        return;
    bool terminal = progress->terminal;
    fprintf(stderr, "%sstepc: %s %ld of %ld (%ld s so far)%s", terminal ? ERASE_LINE : "", activity,
            index + 1, count, (now - progress->start) / SECOND, terminal ? "" : "\n");
    progress->showing = terminal;
    progress->due = now + (terminal ? terminal_interval : log_interval);
}

void progress_clear(Progress *progress) {
    if (progress->showing)
        fputs(ERASE_LINE, stderr);
    progress->showing = false;
}
