// Fills a set of a step's tensors from one checkpoint.
#ifndef STEPC_SUPPLY_H
#define STEPC_SUPPLY_H

#include "runtime/cpu/runner.h"
#include "runtime/tensors/checkpoint.h"

typedef struct {
    const StepTensor *tensor;
    const SafeTensor *stored; // NULL until it is found
} WantedTensor;

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *prefix; // "SCOPE.", which the checkpoint's names may leave out, or ""
    Checkpoint checkpoint;
    LIST(WantedTensor) wanted;
    Map used; // the names in the checkpoint that have been found
} Supply;

// Finds the wanted tensors. Those that are missing or misshapen are added to the error.
bool supply_match(Supply *supply);

bool supply_copy(const Supply *supply, Runner *runner);

#endif
