// One build of the primitives. CMake compiles this file for each instruction set, named by ISA.
#define PRIMITIVE static

#include "runtime/cpu/isa.h"
#include "runtime/tile/primitives.h"

// As many sums as a register tile has: enough to fill the pipelines of any core.
INLINE long multiply_in_registers(long rounds, const int pairs) {
    enum { SUMS = TILE_ROWS * TILE_VECTORS };
    volatile float opaque = 0.5F;
    Vec x = vec_splat(opaque), sums[SUMS], total = {0};
    UNROLL for (int i = 0; i < SUMS; i++) {
        sums[i] = vec_splat(opaque);
    }
    for (long round = 0; round < rounds; round++) {
        UNROLL for (int i = 0; i < SUMS; i++) {
            sums[i] = pairs ? vec_accumulate_pairs(sums[i], x, x) : vec_fma(sums[i], x, x);
        }
    }
    UNROLL for (int i = 0; i < SUMS; i++) {
        total += sums[i];
    }
    opaque = vec_total(total);
    return 2 * rounds * SUMS * LANES * (1 + pairs);
}

static long fma_loop(long rounds) {
    return multiply_in_registers(rounds, 0);
}

static long fma_loop_bf16(long rounds) {
    return can_multiply_pairs() ? multiply_in_registers(rounds, 1) : fma_loop(rounds);
}

static void matmul_bf16(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                        IN(float, b)) {
    tile_mixed_matmul(w, IN_BF16, m, n, k, c, c_row, a, a_row, a_col, b, b_row, b_col);
}

// clang-format off
#define SYMBOL(name) {"tile_" #name, (void (*)(void))tile_##name},
#define REAL(name, ...) SYMBOL(name)
#define BOTH(name, ...) SYMBOL(name) SYMBOL(name##_long)
#define ROW_OP(NAME, name, ...) SYMBOL(name)

static const IsaSymbol symbols[] = {
#include "base/tables/elementwise.def"
#include "base/tables/row_ops.def"
    SYMBOL(cast) SYMBOL(cast_long) SYMBOL(iota_long) SYMBOL(widen) SYMBOL(narrow)
    SYMBOL(sum) SYMBOL(sum_compensated) SYMBOL(sum_long) SYMBOL(max)
    SYMBOL(matmul) SYMBOL(mixed_matmul) SYMBOL(small_matmuls)
    SYMBOL(product_start) SYMBOL(product_columns) SYMBOL(product_rows)
    SYMBOL(prefetch) SYMBOL(prefetch_to_write) SYMBOL(prefetch_narrow)
    SYMBOL(conv) SYMBOL(conv_transpose) SYMBOL(conv_weight_grad)
    SYMBOL(avg_pool) SYMBOL(avg_pool_grad)
    SYMBOL(max_pool) SYMBOL(max_pool_tap) SYMBOL(max_pool_grad)
    SYMBOL(attention) SYMBOL(attention_grad) SYMBOL(dropout) SYMBOL(random)
    SYMBOL(take) SYMBOL(take_long) SYMBOL(take_narrow) SYMBOL(take_grad)
    SYMBOL(check_divisor)
    SYMBOL(adamw) SYMBOL(sgd)
};
// clang-format on

#define DEFINE_ISA(id)                                                        \
    extern const Isa isa_##id;                                                \
    const Isa isa_##id = {.name = #id,                                        \
                          .tile_rows = TILE_ROWS,                             \
                          .tile_columns = TILE_COLUMNS,                       \
                          .symbols = symbols,                                 \
                          .symbol_count = sizeof symbols / sizeof symbols[0], \
                          .fp32 = {tile_matmul, fma_loop},                    \
                          .bf16 = {matmul_bf16, fma_loop_bf16},               \
                          .multiplies_pairs = can_multiply_pairs}
#define DEFINE_NAMED_ISA(id) DEFINE_ISA(id)

DEFINE_NAMED_ISA(ISA);
