// Signals. Ctrl-C ends the process with STATUS_INTERRUPTED, or else cuts short one piece of work. A
// step cannot be stopped halfway, so that work gets a thread, and the caller stops waiting for it.
#pragma once

#include <stdbool.h>

// Call it before anything is written.
void interrupt_start(void);

// A file to remove if a signal ends the process, in place of the one before. NULL for none.
void interrupt_discards(const char *path);

// Makes that path a link to `from`, unless the process is ending. False, with errno set, on
// failure.
bool interrupt_links(const char *from);

// Between these two, Ctrl-C only interrupts calls to interrupt_call. The second returns whether it
// came. If so it stays caught, so that pressing it twice does not lose the finished work.
void interrupt_catch(void);
bool interrupt_release(void);

// As interrupt_catch, and SIGTERM counts as Ctrl-C from now on: mpirun passes it on as that, and
// a scheduler sends it when a job's time is up.
void interrupt_catch_termination(void);

// Whether it has come since it was caught, for work that can stop by itself.
bool interrupt_came(void);

// False if Ctrl-C came first. The work may then still be running: free nothing that it uses, and
// leave by _exit.
bool interrupt_call(void (*work)(void *), void *context);
