// Writes random models. A seed gives the same text on every machine.
#pragma once

#include "base/arena.h"

// It has an output, a loss and something to train, but no `optimizer` statement. Every tenth seed
// gives a model that is large enough to be split over threads and cache blocks.
const char *random_model(Arena *arena, long seed);
