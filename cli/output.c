#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "runtime/step.h"

enum { MOST_LINKS = 40 }; // as in Linux

static bool cannot_write(const char *path, int error, Diag *diag) {
    return diag_error(diag, "cannot write %s: %s", path ? path : "to standard output",
                      strerror(error));
}

// /dev/stdout may lead to a regular file, which must not be replaced under the shell.
static FILE *standard_stream(const struct stat *file) {
    FILE *streams[] = {stdout, stderr};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        struct stat stream;
        if (fstat(fileno(streams[i]), &stream) == 0 && stream.st_dev == file->st_dev &&
            stream.st_ino == file->st_ino)
            return streams[i];
    }
    return NULL;
}

static const char *beside(Arena *arena, const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return arena_printf(arena, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

// Unlike realpath, this also follows a link to a file that is not there yet.
static const char *follow_links(Arena *arena, const char *path) {
    char target[PATH_MAX];
    for (int hop = 0; hop < MOST_LINKS; hop++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        const char *name = arena_string(arena, target, (size_t)length);
        path = name[0] == '/' ? name : beside(arena, path, name);
    }
    return path;
}

// In the destination's folder, because a rename cannot cross file systems. Where the file system
// allows, it has no name until it is whole, so that even SIGKILL leaves nothing behind.
static FILE *open_temporary(Arena *arena, OutputFile *output) {
    output->destination = follow_links(arena, output->path);
    const char *name = arena_printf(arena, ".stepc-%d-%lx", getpid(), clock_nanoseconds());
    output->temporary = beside(arena, output->destination, name);
    interrupt_discards(output->temporary);
    int descriptor = open(beside(arena, output->destination, "."), O_TMPFILE | O_WRONLY, 0666);
    output->is_unnamed = descriptor >= 0 && access("/proc/self/fd", X_OK) == 0;
    if (output->is_unnamed)
        return fdopen(descriptor, "wb");
    if (descriptor >= 0)
        close(descriptor);
    return fopen(output->temporary, "wbx");
}

static bool give_name(const OutputFile *output) {
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fileno(output->file));
    return interrupt_links(link);
}

// It is gone already if it was renamed, or never made.
static void remove_temporary(const OutputFile *output) {
    if (output->temporary)
        unlink(output->temporary);
    interrupt_discards(NULL);
}

// NULL, with errno set, on failure.
static FILE *open_path(Arena *arena, OutputFile *output) {
    struct stat old;
    if (stat(output->path, &old) != 0)
        return errno == ENOENT ? open_temporary(arena, output) : NULL;
    if (standard_stream(&old))
        return standard_stream(&old);
    if (!S_ISREG(old.st_mode))
        return fopen(output->path, "wb");
    FILE *file = access(output->path, W_OK) == 0 ? open_temporary(arena, output) : NULL;
    if (file)
        fchmod(fileno(file), old.st_mode & 0777);
    return file;
}

bool output_open(Arena *arena, const char *path, OutputFile *output, Diag *diag) {
    *output = (OutputFile){.path = path};
    output->file = path ? open_path(arena, output) : stdout;
    if (output->file)
        return true;
    cannot_write(path, errno, diag);
    remove_temporary(output);
    return false;
}

static bool close_file(FILE *file) {
    return file == stdout || file == stderr || fclose(file) == 0;
}

bool output_close(OutputFile *output, Diag *diag) {
    bool written = fflush(output->file) == 0 && !ferror(output->file) &&
                   (!output->is_unnamed || give_name(output));
    written = close_file(output->file) && written;
    if (written && output->temporary)
        written = rename(output->temporary, output->destination) == 0;
    if (!written)
        cannot_write(output->path, errno, diag);
    remove_temporary(output);
    return written;
}

bool output_check(Arena *arena, const char *path, Diag *diag) {
    // Opening a pipe and closing it again would end its reader's input.
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode))
        return access(path, W_OK) == 0 || cannot_write(path, errno, diag);

    OutputFile trial;
    if (!output_open(arena, path, &trial, diag))
        return false;
    close_file(trial.file);
    remove_temporary(&trial);
    return true;
}

// NULL if the file is written in place, or its folder is missing.
static const char *replaced_file(Arena *arena, const char *path) {
    struct stat old;
    if (stat(path, &old) == 0 && (!S_ISREG(old.st_mode) || standard_stream(&old)))
        return NULL;
    path = follow_links(arena, path);
    char folder[PATH_MAX];
    if (!realpath(beside(arena, path, "."), folder))
        return NULL;
    return arena_printf(arena, "%s/%s", folder, path + strlen(beside(arena, path, "")));
}

bool output_collides(Arena *arena, const char *path, const char *other) {
    path = replaced_file(arena, path);
    other = replaced_file(arena, other);
    return path && other && strcmp(path, other) == 0;
}

bool output_text(const char *path, const Text *text, Diag *diag) {
    OutputFile output;
    if (!output_open(text->arena, path, &output, diag))
        return false;
    fwrite(text_string(text), 1, text->length, output.file);
    return output_close(&output, diag);
}

bool output_make_folder(Arena *arena, const char *path, Diag *diag) {
    for (size_t length = 0; path[length];) {
        length += 1 + strcspn(path + length + 1, "/");
        if (mkdir(arena_string(arena, path, length), 0777) != 0 && errno != EEXIST)
            return diag_error(diag, "cannot create the folder %s: %s", path, strerror(errno));
    }
    return true;
}
