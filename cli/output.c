#include "cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/step.h"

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

static const char *follow_links(Arena *arena, const char *path) {
    char *real = realpath(path, NULL);
    const char *followed = real ? arena_string(arena, real, strlen(real)) : path;
    free(real);
    return followed;
}

// In the destination's folder, because a rename cannot cross file systems.
static FILE *open_temporary(Arena *arena, OutputFile *output) {
    output->destination = follow_links(arena, output->path);
    const char *slash = strrchr(output->destination, '/');
    int folder_length = slash ? (int)(slash + 1 - output->destination) : 0;
    output->temporary = arena_printf(arena, "%.*s.stepc-%d-%lx", folder_length, output->destination,
                                     getpid(), clock_nanoseconds());
    return fopen(output->temporary, "wbx");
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
    if (!output->file)
        cannot_write(path, errno, diag);
    return output->file != NULL;
}

static bool close_file(FILE *file) {
    return file == stdout || file == stderr || fclose(file) == 0;
}

bool output_close(OutputFile *output, Diag *diag) {
    bool written = fflush(output->file) == 0 && !ferror(output->file);
    written = close_file(output->file) && written;
    if (written && (!output->temporary || rename(output->temporary, output->destination) == 0))
        return true;
    cannot_write(output->path, errno, diag);
    if (output->temporary)
        unlink(output->temporary);
    return false;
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
    if (trial.temporary)
        unlink(trial.temporary);
    return true;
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
