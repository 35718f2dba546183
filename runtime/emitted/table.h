#include "runtime/step.h"

#ifdef __TINYC__
#define INF 1e999
#else
#define INF __builtin_inf()
#endif

// The fields of a StepTensor that starts so many elements into a TENSOR.
#define AT(name, elements)             \
    .region = (Region)(at_##name % 4), \
    .offset = (long)at_##name / 4 + (elements) * (long)sizeof(TYPE_OF(at_##name))
