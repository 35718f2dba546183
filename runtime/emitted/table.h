#include "runtime/step.h"

#ifdef __TINYC__
#define INF 1e999
#else
#define INF __builtin_inf()
#endif

// The fields of a StepTensor that starts so many elements into a TENSOR.
#define AT(name, elements)              \
    .region = (Region)region_of_##name, \
    .offset = (long)offset_of_##name + (elements) * (long)sizeof(type_of_##name)
