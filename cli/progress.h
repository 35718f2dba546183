// A progress line on standard error, for work that turns out to take more than two seconds. On a
// terminal it is rewritten in place; a log gets a plain line now and then.
#ifndef STEPC_PROGRESS_H
#define STEPC_PROGRESS_H

#include <stdbool.h>

typedef struct {
    long start, due; // in nanoseconds
    bool terminal;
    bool showing; // a line without an end is on the terminal
} Progress;

Progress progress_start(void);

// Says that part `index` (from 0) of `count` is about to begin. Cheap when nothing is due.
void progress_update(Progress *progress, const char *activity, long index, long count);

// Call it before anything else is printed.
void progress_clear(Progress *progress);

#endif
