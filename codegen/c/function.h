// Functions of the emitted code, each of which is defined once however often it is written.
//
// A function is drafted with marks in place of its variables' names. Two whose drafts are the same
// differ only in their arguments, so the second becomes another call of the first.
#pragma once

#include "base/map.h"
#include "codegen/c/text.h"
#include "codegen/lower/lowering.h"

typedef struct {
    const void *key; // with `part`, what it stands for
    int64_t part;
    const char *name;     // it gets a number if another has that too
    const char *type;     // "const float *"
    const char *argument; // what is passed; "" if the one before passes it too; NULL for a local
    bool is_result;       // those parameters come first
    int order;            // and the rest by this, then as they were added
    const char *mark;     // set by function_add
} Variable;

// Start one with `Function function = {.body.arena = arena}`. It can be drafted again and again.
typedef struct {
    Text body;
    Code code; // writes the body
    LIST(Variable) variables;
} Function;

void function_start(Function *function);

// NULL if the function has none.
const Variable *function_find(const Function *function, const void *key, int64_t part);

// Returns its mark, which is the same again for the same key. Without a key it is always new.
const char *function_add(Function *function, Variable variable);

typedef struct {
    const char *name;
    const char *parameters; // each after a comma
    const char *body;
    const Kernel *first;         // that it was written for
    LIST(const Origin *) places; // one for each source line that it runs for
} Definition;

// Start one with `function_set(arena)`.
typedef struct {
    Map by_draft, names;
    LIST(Definition *) definitions;
} FunctionSet;

FunctionSet function_set(Arena *arena);

typedef struct {
    const char *name;
    const char *arguments; // each after a comma
} FunctionCall;

// Ends the draft, which was written for `kernel`. If it is new it gets `name`, or else the
// kernel's.
FunctionCall function_finish(Function *function, FunctionSet *set, const Kernel *kernel,
                             const char *name);

// Each as `MACRO(name, parameters) {...}`, under its source lines.
void function_set_write(Text *out, const FunctionSet *set, const char *macro);
