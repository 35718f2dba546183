// The signs of noise in a measurement, which are reasons not to trust it.
#pragma once

#include "base/diag.h"
#include "base/measurement.h"

// Warns of a wide spread, a distorted profile, and a machine that was busy or throttled.
void noise_warn(Arena *arena, const Measurement *measurement, Diag *diag);
