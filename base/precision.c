#include "base/precision.h"

const char *precision_name(Precision precision) {
    return precision_names[precision];
}

DType precision_dtype(Precision precision) {
    static const DType dtypes[PRECISION_COUNT] = {DTYPE_FP32, DTYPE_FP32, DTYPE_BF16, DTYPE_FP16,
                                                  DTYPE_FP8};
    return dtypes[precision];
}
