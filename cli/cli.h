// The stepc command line: reads the arguments, runs a command and prints its report.
#pragma once

enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_REGRESSION = 3,
    STATUS_INTERRUPTED = 130,
};

// `arguments` does not include the program's name. Returns the exit status.
int cli_main(int count, char *const *arguments);
