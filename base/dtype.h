// The types of tensors' elements, and their traits. Generated code includes this file, so it needs
// no system header.
#pragma once

typedef enum {
#define DTYPE(NAME, ...) DTYPE_##NAME,
#include "base/tables/dtypes.def"
#undef DTYPE
    DTYPE_COUNT
} DType;

typedef enum { NUMBER_FLOAT, NUMBER_INTEGER, NUMBER_BOOL } NumberKind;

typedef struct {
    const char *name;
    int bits;
    NumberKind kind;
    const char *c_type, *safetensors; // null if it has none
} DTypeTraits;

static inline const DTypeTraits *dtype_traits(DType dtype) {
    static const DTypeTraits traits[DTYPE_COUNT] = {
#define DTYPE(NAME, name, bits, kind, ...) {name, bits, NUMBER_##kind, __VA_ARGS__},
#include "base/tables/dtypes.def"
#undef DTYPE
    };
    return &traits[dtype];
}

static inline int dtype_is_float(DType dtype) {
    return dtype_traits(dtype)->kind == NUMBER_FLOAT;
}
