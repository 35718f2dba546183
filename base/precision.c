#include "base/precision.h"

const char *const precision_names[] = {[PRECISION_FP32] = "fp32",
                                       [PRECISION_TF32] = "tf32",
                                       [PRECISION_BF16] = "bf16",
                                       [PRECISION_FP16] = "fp16",
                                       [PRECISION_FP8] = "fp8"};

const char *precision_name(Precision precision) {
    return precision_names[precision];
}

DType precision_dtype(Precision precision) {
    static const DType dtypes[PRECISION_COUNT] = {DTYPE_FP32, DTYPE_FP32, DTYPE_BF16, DTYPE_FP16,
                                                  DTYPE_FP8};
    return dtypes[precision];
}
