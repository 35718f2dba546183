// What a step's products are computed in, as --dtype and a device's data sheet name it. It differs
// from a DType in tf32, which is a way to multiply tensors that are stored in fp32.
#pragma once

#include "base/dtype.h"

typedef enum {
    PRECISION_FP32,
    PRECISION_TF32,
    PRECISION_BF16,
    PRECISION_FP16,
    PRECISION_FP8,
    PRECISION_COUNT
} Precision;

__attribute__((unused)) static const char *const precision_names[PRECISION_COUNT] = {
    "fp32", "tf32", "bf16", "fp16", "fp8"};

// The type of such a product's operands.
__attribute__((unused)) static inline DType precision_dtype(Precision precision) {
    static const DType dtypes[] = {DTYPE_FP32, DTYPE_FP32, DTYPE_BF16, DTYPE_FP16, DTYPE_FP8};
    return dtypes[precision];
}
