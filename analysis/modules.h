// The model's scopes as a tree of modules. A scope that only leads to one other shares its module,
// so `layers` and its repeated children are the single module `layers.0-29`.
#pragma once

#include "codegen/plan.h"

typedef struct {
    const char *name;  // in full: "layers.0-29.up"
    const char *label; // within its parent: "layers.0-29 (x30)", "up"
    int parent;        // an index; -1 for the model itself
    int depth;
    long repeats; // how many scopes it stands for
} ModuleNode;

typedef struct {
    LIST(ModuleNode) nodes; // in the model's order, each before its children
    int *of_kernel;         // an index for each of the plan's ranges
} ModuleTree;

// With `fold`, siblings that are numbered in a row and do the same work become one module.
ModuleTree modules_of_plan(Arena *arena, const Plan *plan, bool fold);
