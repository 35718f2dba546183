// Seeded random choices that are the same on every machine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct {
    uint64_t state; // starts as the seed
} Dice;

// From 0 up to, but without, 1. This is SplitMix64.
static inline double dice_fraction(Dice *dice) {
    uint64_t x = dice->state += 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return (double)((x ^ x >> 31) >> 11) * 0x1p-53;
}

static inline int dice_below(Dice *dice, int64_t bound) {
    return (int)(dice_fraction(dice) * (double)bound);
}

static inline bool dice_one_in(Dice *dice, int odds) {
    return dice_below(dice, odds) == 0;
}

#define DICE_PICK(dice, array) ((array)[dice_below(dice, COUNT_OF(array))])
