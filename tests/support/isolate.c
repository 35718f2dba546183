#include "tests/support/isolate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120 };

static void require_call(int result, const char *name) {
    if (result >= 0)
        return;
    perror(name);
    exit(EXIT_FAILURE);
}

static void read_to_end(int descriptor, Text *text) {
    char chunk[4096];
    ssize_t length;
    while ((length = read(descriptor, chunk, sizeof chunk)) > 0)
        text_append(text, chunk, (size_t)length);
    close(descriptor);
}

int isolate(int (*job)(const void *context), const void *context, Text *log) {
    int ends[2];
    require_call(pipe(ends), "pipe");
    fflush(NULL);
    pid_t child = fork();
    require_call(child, "fork");
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        exit(job(context));
    }
    close(ends[1]);
    read_to_end(ends[0], log);
    int status;
    require_call(waitpid(child, &status, 0), "waitpid");
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    text_printf(log, "%s\n", strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}
