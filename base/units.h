// Numbers as people read them.
#pragma once

#include "base/arena.h"

// "125829120" becomes "125,829,120".
const char *units_grouped(Arena *arena, const char *digits);

// Three significant digits and a decimal prefix: "1.84 MB", "126 MFLOP".
const char *units_scaled(Arena *arena, double amount, const char *unit);

// "680 us", "1.25 ms", "12.0 s"
const char *units_time(Arena *arena, double seconds);

// At least three significant digits, and no exponent: "0.0123", "45.6", "7890".
const char *units_plain(Arena *arena, double number);

typedef struct {
    const char *prefix; // PyTorch's, from "" over "K" to "P"
    double size;
} FlopUnit;

// The largest unit that `flops` fills. It is plain FLOPs for 0 and NaN.
FlopUnit units_of_flops(double flops);
