#include "tests/support/check.h"

#include <stdio.h>

static long passed, failed;

bool check_record(bool held, const char *file, int line, const char *format, ...) {
    if (held) {
        passed++;
        return true;
    }
    failed++;
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s:%d: failed: ", file, line);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    return false;
}

int check_summary(void) {
    printf("%ld passed, %ld failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
