// Every elementwise primitive of every instruction set against libm, over the whole range of a
// float and on special values.
#include <float.h>
#include <math.h>

#include "ir/build.h"
#include "tests/support/check.h"
#include "tests/support/compiled.h"
#include "tests/support/dice.h"
#include "tests/support/graphs.h"

enum { SAMPLES = 30011 };
static const double TOLERANCE = 16 * FLT_EPSILON;
static const char *const operand_names[] = {"a", "b", "c"};

static const bool has_integer_form[EW_COUNT] = {
#define REAL(...)
#define BOTH(name, ...) [EW_##name] = true,
#include "base/tables/elementwise.def"
#undef REAL
#undef BOTH
};

static const float special_floats[] = {
    0,     -0.0F,  1,     -1, 2,   -2,   3,       -3,      0.5F,     -0.5F,    1e-30F,    -1e-30F,
    1e30F, -1e30F, 88.5F, 89, -87, -104, FLT_MIN, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN,
};

static const long special_integers[] = {
    0, 1, -1, 2, -2, 3, -3, 7, -7, 63, 64, 1L << 32, (1L << 53) + 1, INT64_MAX, INT64_MIN,
};

// The first samples are every combination of `count` special values. Beyond those, this is -1.
static int special_index(int sample, int operand, int count) {
    if (sample >= count * count * count)
        return -1;
    for (int i = 0; i < operand; i++)
        sample /= count;
    return sample % count;
}

// Half are where activations usually lie, and the others have any exponent.
static float random_float(Dice *dice) {
    double sign = dice_one_in(dice, 2) ? 1 : -1;
    bool is_usual = dice_one_in(dice, 2);
    double fraction = dice_fraction(dice);
    return (float)(sign * (is_usual ? 20 * fraction * fraction : exp2(252 * fraction - 125)));
}

typedef struct {
    float real[3][SAMPLES];
    long integer[3][SAMPLES];
} Samples;

static void fill_samples(Samples *samples) {
    Dice dice = {1};
    for (int operand = 0; operand < 3; operand++) {
        for (int i = 0; i < SAMPLES; i++) {
            int at = special_index(i, operand, COUNT_OF(special_floats));
            samples->real[operand][i] = at < 0 ? random_float(&dice) : special_floats[at];
            at = special_index(i, operand, COUNT_OF(special_integers));
            samples->integer[operand][i] =
                at < 0 ? dice_below(&dice, 201) - 100 : special_integers[at];
        }
    }
}

// Leaves out what PyTorch itself gives no dependable answer to, or autograd never asks for.
static bool matters(Elementwise op, double a, double b, double c) {
    switch (op) {
    case EW_muladd: return !(fabs(a * b) > FLT_MAX && isfinite(a) && isfinite(b)) || isnan(c);
    case EW_standardize: return !(fabs(a - b) > FLT_MAX && isfinite(a - b)); // overflows in fp32
    case EW_floordiv:
    case EW_mod: return isnan(a + b) || (fabs(a / b) < 1e6 && fabs(a / b) > 1e-30 && isfinite(b));
    case EW_silu:
    case EW_gelu:
    case EW_gelu_tanh: return !isinf(a);
    case EW_tanh_grad:
    case EW_sigmoid_grad: return !(fabs(a) > 1e30 || fabs(b) > 1);
    case EW_elu_grad: return b > 0 || (b > -87 && !(fabs(a * c) > FLT_MAX)); // as fp32 overflows
    case EW_silu_grad:
    case EW_gelu_grad:
    case EW_gelu_tanh_grad: return !(fabs(a) > 1e30 || fabs(b) > 1e12);
    default: return true;
    }
}

// What an error is measured against: the result, or the larger terms that cancel to give it.
static double error_scale(Elementwise op, double a, double b, double c, double y) {
    switch (op) {
    case EW_muladd: return fmax(fabs(y), fabs(c));
    case EW_mod: return fmax(fabs(a), fabs(b));
    case EW_pow: return y == 0 ? 0 : fabs(y) * fmax(1, fabs(log(fabs(y))) / 4);
    case EW_sin: return fmin(1, fabs(a));
    case EW_cos: return 1;
    case EW_silu:
    case EW_gelu:
    case EW_gelu_tanh:
    case EW_tanh_grad:
    case EW_silu_grad:
    case EW_gelu_grad:
    case EW_gelu_tanh_grad: return fabs(a);
    default: return fabs(y);
    }
}

// Subnormal results are flushed to zero.
static bool is_close(double got, double wanted, double scale) {
    if (isnan(wanted))
        return isnan(got);
    return got == (float)wanted ||
           (isfinite(wanted) && fabs(got - wanted) <= TOLERANCE * scale + FLT_MIN);
}

static const Element *compute(Arena *arena, const Isa *isa, Elementwise op, DType dtype,
                              const Samples *samples) {
    Graph *graph = graph_by_hand(arena);
    Node *operands[3] = {0};
    int arity = ir_elementwise_arity(op);
    for (int i = 0; i < arity && i < 3; i++) {
        Leaf input = {.kind = LEAF_INPUT, .name = operand_names[i]};
        operands[i] = ir_leaf(graph, input, dtype, SHAPE(SAMPLES));
    }
    LIST_PUSH(arena, &graph->outputs,
              (Output){.name = "y", .node = ir_elementwise(graph, op, operands)});

    Compiled *compiled = compiled_create(graph, &(Variant){.isa = isa, .threads = 1});
    for (int i = 0; i < 3 && operands[i]; i++)
        compiled_write_input(compiled, operand_names[i],
                             dtype == DTYPE_INT64 ? (const void *)samples->integer[i]
                                                  : samples->real[i]);
    runner_step(compiled->runner);
    const Element *y = compiled_read(compiled, ROLE_OUTPUT, "y");
    compiled_destroy(compiled);
    return y;
}

static const char *real_error(Arena *arena, const Isa *isa, Elementwise op,
                              const Samples *samples) {
    const Element *y = compute(arena, isa, op, DTYPE_FP32, samples);
    for (int i = 0; i < SAMPLES; i++) {
        double a = samples->real[0][i], b = samples->real[1][i], c = samples->real[2][i];
        double wanted = reference_real(op, a, b, c);
        if (matters(op, a, b, c) && !is_close(y[i].real, wanted, error_scale(op, a, b, c, wanted)))
            return arena_printf(arena, "(%.9g, %.9g, %.9g) is %.9g, not %.9g", a, b, c, y[i].real,
                                wanted);
    }
    return NULL;
}

// Division by zero has no right answer. It only must not crash.
static const char *integer_error(Arena *arena, const Isa *isa, Elementwise op,
                                 const Samples *samples) {
    const Element *y = compute(arena, isa, op, DTYPE_INT64, samples);
    bool divides = op == EW_floordiv || op == EW_mod;
    for (int i = 0; i < SAMPLES; i++) {
        long a = samples->integer[0][i], b = samples->integer[1][i], c = samples->integer[2][i];
        long got = y[i].integer, wanted = reference_integer(op, a, b, c);
        if (got != wanted && !(divides && b == 0))
            return arena_printf(arena, "(%ld, %ld, %ld) is %ld, not %ld", a, b, c, got, wanted);
    }
    return NULL;
}

static void check_row(const Isa *isa, Elementwise op, const Samples *samples) {
    Arena *arena = arena_create();
    const char *error = real_error(arena, isa, op, samples);
    if (!error && has_integer_form[op])
        error = integer_error(arena, isa, op, samples);
    CHECK_THAT(!error, "%s: %s%s", isa->name, ir_elementwise_name(op), error ? error : "");
    arena_destroy(arena);
}

int main(void) {
    static Samples samples;
    fill_samples(&samples);
    IsaList isas = available_isas();
    for (int op = 0; op < EW_COUNT; op++)
        for (int i = 0; i < isas.count; i++)
            check_row(isas.items[i], (Elementwise)op, &samples);
    return check_summary();
}
