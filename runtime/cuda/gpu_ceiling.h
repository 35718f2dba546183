// What cuBLAS can do on a card, by the same call as a step's products: the ceiling for its MFU.
#pragma once

#include "runtime/cuda/product.h"

typedef struct {
    Card *card;
    Precision precision;
    GpuProduct product;
} GpuCeiling;

// The card's memory that a ceiling of n x n matrices takes, until the card is closed.
size_t gpu_ceiling_bytes(long n);
GpuCeiling gpu_ceiling_create(Card *card, Precision precision, long n);

// GFLOP/s of one short sample.
double gpu_ceiling_sample(const GpuCeiling *ceiling);
