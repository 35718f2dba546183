// Where a StepTensor's elements are, and their first values. It is plain C that is also C++, so
// that a step starts from the same numbers on every target.
#pragma once

#include <math.h>
#include <string.h>

#include "base/narrow.h"
#include "runtime/random.h"
#include "runtime/step.h"

static inline long tensor_size(const StepTensor *tensor) {
    long size = 1;
    for (int d = 0; d < tensor->rank; d++)
        size *= tensor->shape[d];
    return size;
}

// As it is read and written from outside.
static inline long tensor_element_bytes(const StepTensor *tensor) {
    return dtype_traits(tensor->dtype)->bits / 8;
}

static inline long tensor_stored_bytes(const StepTensor *tensor) {
    return tensor->narrowed ? 2 : tensor_element_bytes(tensor);
}

static inline void tensor_store_float(const StepTensor *tensor, char *element, float real) {
    if (!tensor->narrowed)
        *(float *)element = real;
    else if (tensor->narrowed == DTYPE_BF16)
        *(unsigned short *)element = (unsigned short)bf16_of_float(real);
    else
        *(unsigned short *)element = (unsigned short)fp16_of_float(real);
}

// Here and in the next, `value` is a float or a long, at any alignment.
static inline void tensor_store(const StepTensor *tensor, char *element, const void *value) {
    if (tensor->dtype == DTYPE_INT64) {
        memcpy(element, value, sizeof(long));
        return;
    }
    float real;
    memcpy(&real, value, sizeof real);
    tensor_store_float(tensor, element, real);
}

static inline void tensor_load(const StepTensor *tensor, const char *element, void *value) {
    if (tensor->narrowed) {
        unsigned bits = *(const unsigned short *)element;
        float real = tensor->narrowed == DTYPE_BF16 ? float_of_bf16(bits) : float_of_fp16(bits);
        memcpy(value, &real, sizeof real);
    } else if (tensor->dtype == DTYPE_INT64) {
        memcpy(value, element, sizeof(long));
    } else {
        memcpy(value, element, sizeof(float));
    }
}

// In bytes from its first element, of the one at `index` in row-major order.
static inline long tensor_element_offset(const StepTensor *tensor, long index) {
    long offset = 0;
    for (int d = tensor->rank - 1; d >= 0; index /= tensor->shape[d--])
        offset += index % tensor->shape[d] * tensor->stride[d];
    return offset * tensor_stored_bytes(tensor);
}

// From its first element to the end of its last.
__attribute__((unused)) static inline long tensor_span_bytes(const StepTensor *tensor) {
    return tensor_element_offset(tensor, tensor_size(tensor) - 1) + tensor_stored_bytes(tensor);
}

// The place of an element in the row-major order of the tensor that all the ranks have together.
__attribute__((unused)) static inline long tensor_whole_index(const StepTensor *tensor,
                                                              long index) {
    if (!tensor->parts)
        return index;
    long run = 1;
    for (int d = tensor->part_dim; d < tensor->rank; d++)
        run *= tensor->shape[d];
    return (index / run * tensor->parts + tensor->part) * run + index % run;
}

// The stream of random numbers that fills it.
static inline unsigned long tensor_key(const StepTensor *tensor, unsigned long seed) {
    unsigned long key = random_bits(seed, 0);
    for (const char *c = tensor->name; *c; c++)
        key = random_bits(key, (unsigned char)*c);
    return key;
}

// The next two are series without a branch, so that a loop of them becomes vector code. Each is
// within a few units of the last place.

// Of a number in (0, 1]. It is 2^power times a fraction near 1.
static inline float unit_logarithm(float x) {
    const unsigned root_of_half = 0x3f3504f3, above = bits_of_float(x) - root_of_half;
    float power = (float)((int)above >> 23);
    float fraction = float_of_bits((above & 0x7fffff) + root_of_half);
    float s = (fraction - 1) / (fraction + 1), y = s * s;
    float tail = y * (1.0F / 3 + y * (1.0F / 5 + y * (1.0F / 7 + y * (1.0F / 9))));
    return power * 0.693147181F + 2 * (s + s * tail);
}

// Of an angle in [0, 2 pi], as the sine of one within pi / 2 of 0.
static inline float turn_cosine(float angle) {
    const float pi = 3.14159274F, excess = 8.742278e-8F; // of that float over pi
    float beyond = angle - pi;
    float x = fabsf(beyond) - pi / 2 + (copysignf(excess, beyond) + excess / 2), y = x * x;
    float tail = 1.0F / 362880 - y * (1.0F / 39916800.0F - y * (1.0F / 6227020800.0F));
    return x - x * y * (1.0F / 6 - y * (1.0F / 120 - y * (1.0F / 5040 - y * tail)));
}

// The product of these two is normal (Box-Muller).
static inline float normal_radius(unsigned long bits) {
    return sqrtf(-2 * unit_logarithm(1 - random_unit(bits)));
}

static inline float normal_cosine(unsigned long bits) {
    return turn_cosine(6.2831853F * random_unit(bits << 24));
}

static inline int tensor_is_zero_row(const StepTensor *t, long index) {
    return t->has_zero_row && index / t->shape[t->rank - 1] == t->zero_row;
}

static inline double tensor_initial_value(const StepTensor *t, unsigned long bits, long index) {
    switch (t->fill) {
    case FILL_UNIFORM: return t->a + (t->b - t->a) * random_unit(bits);
    case FILL_NORMAL: return (float)t->a + (float)t->b * normal_radius(bits) * normal_cosine(bits);
    case FILL_VALUES: return ((const double *)t->values)[index];
    default: return t->a;
    }
}

// `index` is the element's place in row-major order.
static inline void tensor_fill_element(const StepTensor *t, unsigned long key, char *element,
                                       long index) {
    unsigned long bits = random_bits(key, (unsigned long)index);
    if (tensor_is_zero_row(t, index))
        memset(element, 0, (size_t)tensor_stored_bytes(t));
    else if (dtype_is_float(t->dtype))
        tensor_store_float(t, element, (float)tensor_initial_value(t, bits, index));
    else if (t->fill == FILL_INDEX)
        *(long *)element = (long)(bits % (unsigned long)t->bound);
    else if (t->fill == FILL_VALUES)
        *(long *)element = ((const long *)t->values)[index];
    else
        *(long *)element = (long)tensor_initial_value(t, bits, index);
}
