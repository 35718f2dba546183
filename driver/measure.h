// The one loop that measures a step, on any device: a profile, and the step's time in turns with
// the ceilings, so that a machine whose speed drifts moves both. docs/timing.md describes the
// method.
#pragma once

#include "driver/engine.h"

bool measure_step(const Engine *engine, const MeasureOptions *options, Measurement *measurement);
