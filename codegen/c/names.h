// Names for the emitted code, after the model's own.
#pragma once

#include "base/map.h"
#include "codegen/lower/place.h"

// `wanted`, with a number after it if `taken` has it already. The name is then taken.
const char *names_take(Map *taken, const char *wanted);

// These two hold the model's text, and may be keywords or start with a digit. The emitted code uses
// them only through macros that paste a prefix on.

// "linear_gelu", "linear_grad_weight_adamw"
const char *names_kernel(Arena *arena, const Kernel *kernel);

// For each buffer in memory, by id, and all different: "layers_0_bias", "layers_0_gelu".
const char **names_tensors(const Lowering *low, const Placement *placement);

// What a kernel calls an op's input, whichever layer it runs for: "weight", "grad", "x". It holds
// none of the model's text.
const char *names_input(Arena *arena, const Node *reader, int input);
