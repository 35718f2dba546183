// Matrix products by cuBLAS.
#pragma once

#include "runtime/cuda/card.h"
#include "runtime/cuda/program.h"

// Puts it on the card's stream.
void product_issue(Card *card, Precision precision, const GpuProduct *product);

long product_flops(const GpuProduct *product);
