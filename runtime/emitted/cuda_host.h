// ---- The host's side of the kernels ----

#include "runtime/cuda/program.h"
#include "runtime/emitted/table.h"

#if OPERAND_BITS == 16
typedef unsigned short Operand;
#else
typedef float Operand;
#endif

#define NUMBER_OF(name) launch_##name,
#define NAME_OF(name) "kernel_" #name,
enum { DEVICE_KERNELS(NUMBER_OF) LAUNCH_COUNT };
static const char *const kernel_names[] = {DEVICE_KERNELS(NAME_OF)};

// After the number of threads comes the address of each argument.
#define LAUNCH(name, threads, ...)                               \
    do {                                                         \
        void *parameters[] = {(void *)&s->state, ##__VA_ARGS__}; \
        gpu_launch(gpu, launch_##name, threads, parameters);     \
    } while (0)

// batch, m, n, k, c, a, b, and whether to add to c. Each matrix lies row by row or column by
// column.
#define MULTIPLY(...)                             \
    do {                                          \
        const GpuProduct product = {__VA_ARGS__}; \
        gpu_multiply(gpu, &product);              \
    } while (0)
// clang-format off
#define ROWS(x, apart, batches_apart) {(void *)(x), apart, batches_apart, 0}
#define COLUMNS(x, apart, batches_apart) {(void *)(x), apart, batches_apart, 1}
// clang-format on

#define WORK(Type, offset) ((Type *)(s->work + (offset)))

static void advance(CONTEXT) {
    LAUNCH(advance, 1);
}
