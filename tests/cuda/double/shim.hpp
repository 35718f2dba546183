// What NVRTC gives a kernel without any header, for the host's C++ compiler. It includes no system
// header: NVRTC has none, and they would take longer to compile than the kernels.
#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)

extern "C" {
#include "threads.h"

float expf(float), exp2f(float), expm1f(float), logf(float), log2f(float), log1pf(float);
float sinf(float), cosf(float), tanhf(float), erff(float), erfcf(float), sqrtf(float);
float fabsf(float), floorf(float), ceilf(float), truncf(float), roundf(float);
float powf(float, float), fmodf(float, float), fminf(float, float), fmaxf(float, float);
float copysignf(float, float), fmaf(float, float, float);
double pow(double, double), sqrt(double), log(double), cos(double);
}

inline float rsqrtf(float x) {
    return 1 / sqrtf(x);
}

inline unsigned __float_as_uint(float x) {
    return __builtin_bit_cast(unsigned, x);
}

inline float __uint_as_float(unsigned bits) {
    return __builtin_bit_cast(float, bits);
}

inline float __int_as_float(int bits) {
    return __builtin_bit_cast(float, bits);
}

inline int atomicCAS(int *address, int expected, int value) {
    return __sync_val_compare_and_swap(address, expected, value);
}

template <typename T> T __shfl_xor_sync(unsigned lanes, T value, int mask) {
    if (lanes != 0xffffffff)
        __builtin_trap();
    unsigned long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = threads_exchange(bits, mask);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
