// A progress line on standard error, for work that turns out to take more than two seconds. On a
// terminal it is rewritten in place; a log gets a plain line now and then. A thread of its own
// prints it, so it appears on time even in the middle of one long step.
#pragma once

#include "base/diag.h"

typedef struct Progress Progress;

// It listens to `diag` until it is destroyed, and prints its warnings and notes too. It lives in
// the Diag's arena, so destroy it first. That also erases the line.
Progress *progress_create(Diag *diag);
void progress_destroy(Progress *progress);

// Shows at once that `done` of `count` larger pieces of work are over, and that the one called
// `label` begins. The bar then heads the line on a terminal.
void progress_bar(Progress *progress, long done, long count, const char *label);

// Call it before anything else is printed. The line stays away until the next update.
void progress_clear(Progress *progress);
