// Work that Ctrl-C can cut short without ending the process. A step cannot be stopped halfway, so
// the work gets a thread of its own, and the caller stops waiting for it.
#ifndef STEPC_INTERRUPT_H
#define STEPC_INTERRUPT_H

#include <stdbool.h>

// From now on Ctrl-C only interrupts calls to interrupt_call.
void interrupt_catch(void);

// False if Ctrl-C came first. The work may then still be running: free nothing that it uses, and
// leave by _exit.
bool interrupt_call(void (*work)(void *), void *context);

#endif
