// Random numbers as a hash of what they are for, so that they depend on no order of evaluation:
// threads, layouts and recomputation all see the same ones.
#pragma once

#include "runtime/scalar.h"

// The 64 random bits at `index` of the stream `key` (SplitMix64). They also serve as a new key.
PORTABLE unsigned long random_bits(unsigned long key, unsigned long index) {
    unsigned long x = key + (index + 1) * 0x9e3779b97f4a7c15UL;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
    return x ^ (x >> 31);
}

// The key of one node's numbers at one step.
PORTABLE unsigned long random_step_key(unsigned long seed, long stream, long step) {
    return random_bits(random_bits(random_bits(seed, 1), (unsigned long)stream),
                       (unsigned long)step);
}

// From the top 24 bits: at least 0, and below 1.
PORTABLE float random_unit(unsigned long bits) {
    return (float)(int)(bits >> 40) * 0x1p-24F;
}
