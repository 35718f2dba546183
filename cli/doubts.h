// The reasons not to trust a measurement, as warnings.
#ifndef STEPC_DOUBTS_H
#define STEPC_DOUBTS_H

#include "cli/measure.h"

// A wide spread, a distorted profile, and a machine that was busy or throttled.
void doubts_warn(Job *job, const Measurement *measurement);

#endif
