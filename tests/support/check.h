// The tests' assertions. A failed check prints its place and the test goes on; main returns
// check_summary().
#pragma once

#include <stdbool.h>

#include "base/arena.h"

// Both return whether the check held. CHECK_THAT adds a printf-style explanation.
#define CHECK(condition) check_record(condition, __FILE__, __LINE__, "%s", #condition)
#define CHECK_THAT(condition, ...) check_record(condition, __FILE__, __LINE__, __VA_ARGS__)

bool check_record(bool held, const char *file, int line, const char *format, ...) PRINTF_LIKE(4, 5);

// Prints the tally. The exit status is a failure if any check failed or none was made.
int check_summary(void);
