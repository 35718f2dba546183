#include "runtime/cuda/gpu_ceiling.h"

#include "runtime/random.h"

enum { PRODUCTS_IN_SAMPLE = 5, NOISE_WORDS = 1 << 17 };

static size_t matrix_bytes(long n) {
    return (size_t)(n * n) * sizeof(float);
}

size_t gpu_ceiling_bytes(long n) {
    return 3 * matrix_bytes(n);
}

// Zeros draw less power, so a GPU would multiply them at a higher clock than real data. These bits
// are numbers of either sign and below 2, whether they are read as fp32, bf16 or fp16.
static void fill_with_noise(Card *card, CudaAddress address, size_t bytes) {
    unsigned long *noise = ARENA_NEW(card->arena, unsigned long, NOISE_WORDS);
    for (unsigned long i = 0; i < NOISE_WORDS; i++)
        noise[i] = (random_bits(0, i) & 0x83ff83ff83ff83ffUL) | 0x3c003c003c003c00UL;
    size_t piece = NOISE_WORDS * sizeof *noise;
    for (size_t done = 0; done < bytes; done += piece)
        card_upload(card, address + done, noise, bytes - done < piece ? bytes - done : piece);
}

static void multiply(const GpuCeiling *ceiling) {
    product_issue(ceiling->card, ceiling->precision, &ceiling->product);
}

GpuCeiling gpu_ceiling_create(Card *card, Precision precision, long n) {
    CudaAddress address = card_allocate(card, gpu_ceiling_bytes(n));
    size_t bytes = matrix_bytes(n);
    GpuProduct product = {.batch = 1, .m = n, .n = n, .k = n};
    product.a = (GpuMatrix){card_pointer(address), .stride = n};
    product.b = (GpuMatrix){card_pointer(address + bytes), .stride = n,
                            .transposed = 1}; // as a layer's weights
    product.c = (GpuMatrix){card_pointer(address + 2 * bytes), .stride = n};
    fill_with_noise(card, address, 2 * matrix_bytes(n));
    GpuCeiling ceiling = {card, precision, product};
    multiply(&ceiling); // the first loads its kernel
    return ceiling;
}

double gpu_ceiling_sample(const GpuCeiling *ceiling) {
    long start = card_nanoseconds(ceiling->card);
    for (int i = 0; i < PRODUCTS_IN_SAMPLE; i++)
        multiply(ceiling);
    double flops = PRODUCTS_IN_SAMPLE * (double)product_flops(&ceiling->product);
    return flops / (double)(card_nanoseconds(ceiling->card) - start);
}
