// How far a model may go. Each limit is well above real use, and together they make any evaluation
// end within a few seconds and a gigabyte. docs/language.md lists them for users.
#ifndef STEPC_LIMITS_H
#define STEPC_LIMITS_H

enum {
    MAX_FILES = 100,
    MAX_NESTING = 200,    // of brackets and braces in the text, and of lists in lists
    MAX_CALL_DEPTH = 200, // blocks inside blocks
    MAX_DEPTH = 2000,     // calls, statements and operators together, which bounds the C stack
    MAX_STEPS = 30000000, // loop trips, calls and operators in total
    MAX_STRING_BYTES = 4096,
    MAX_LIST_ITEMS = 1000000, // those of inner lists included
    MAX_NODES = 2000000,
    MAX_MEMORY = 600 << 20,
};

#endif
