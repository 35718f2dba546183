// Which layers get a LoRA adapter. The adapter itself is in library/layers.model.
#pragma once

#include "frontend/language/eval.h"

void lora_start(Evaluator *ev);

// The rank of the adapter that the layer being evaluated gets, or 0.
int64_t lora_rank_here(Evaluator *ev);

// Fails if a target matched no layer.
bool lora_check(Evaluator *ev);
