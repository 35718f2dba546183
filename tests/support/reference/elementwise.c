// The rows of elementwise.def, as PyTorch defines them, and casts.
#include <math.h>
#include <stdlib.h>

#include "tests/support/reference/reference.h"

static const double GELU_CUBIC = 0.044715;

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double normal_cdf(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static double normal_density(double x) {
    return exp(-x * x / 2) / sqrt(2 * M_PI);
}

static double gelu_tanh_gate(double x) {
    return (1 + tanh(sqrt(2 / M_PI) * (x + GELU_CUBIC * x * x * x))) / 2;
}

static double gelu_tanh_slope(double x) {
    double gate = gelu_tanh_gate(x);
    return gate + 2 * x * gate * (1 - gate) * sqrt(2 / M_PI) * (1 + 3 * GELU_CUBIC * x * x);
}

// Unlike fmin and fmax, these pass a NaN on.
static double smaller(double a, double b) {
    return isunordered(a, b) ? NAN : fmin(a, b);
}

static double larger(double a, double b) {
    return isunordered(a, b) ? NAN : fmax(a, b);
}

// It has the sign of the divisor.
static double real_mod(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double reference_real(Elementwise op, double a, double b, double c) {
    switch (op) {
    case EW_copy: return a;
    case EW_neg: return -a;
    case EW_add: return a + b;
    case EW_sub: return a - b;
    case EW_mul: return a * b;
    case EW_muladd: return a * b + c;
    case EW_standardize: return (a - b) * c;
    case EW_div: return a / b;
    case EW_floordiv: return floor(a / b);
    case EW_mod: return real_mod(a, b);
    case EW_pow: return pow(a, b);
    case EW_abs: return fabs(a);
    case EW_less: return a < b;
    case EW_less_equal: return a <= b;
    case EW_equal: return a == b;
    case EW_not_equal: return a != b;
    case EW_where: return a != 0 ? b : c;
    case EW_minimum: return smaller(a, b);
    case EW_maximum: return larger(a, b);
    case EW_between: return !(a <= b || a >= c);
    case EW_hardtanh:
    case EW_clamp: return smaller(larger(a, b), c);
    case EW_exp: return exp(a);
    case EW_log: return log(a);
    case EW_sqrt: return sqrt(a);
    case EW_rsqrt: return 1 / sqrt(a);
    case EW_sin: return sin(a);
    case EW_cos: return cos(a);
    case EW_expm1: return expm1(a);
    case EW_log1p: return log1p(a);
    case EW_erf: return erf(a);
    case EW_atan2: return atan2(a, b);
    case EW_floor: return floor(a);
    case EW_round: return nearbyint(a);
    case EW_relu: return larger(a, 0);
    case EW_tanh: return tanh(a);
    case EW_sigmoid: return sigmoid(a);
    case EW_silu: return a * sigmoid(a);
    case EW_elu: return a > 0 ? a : b * expm1(a);
    case EW_gelu: return a * normal_cdf(a);
    case EW_gelu_tanh: return a * gelu_tanh_gate(a);
    case EW_relu_grad: return b <= 0 ? 0 : a;
    case EW_tanh_grad: return a * (1 - b) * (1 + b);
    case EW_sigmoid_grad: return a * b * (1 - b);
    case EW_silu_grad: return a * sigmoid(b) * (1 + b * sigmoid(-b));
    case EW_elu_grad: return b > 0 ? a : a * c * exp(b);
    case EW_gelu_grad: return a * (normal_cdf(b) + b * normal_density(b));
    case EW_gelu_tanh_grad: return a * gelu_tanh_slope(b);
    case EW_COUNT: break;
    }
    abort();
}

// Wide enough that nothing overflows before it is wrapped to 64 bits.
__extension__ typedef __int128 Wide;

static Wide integer_floordiv(Wide a, Wide b) {
    if (b == 0)
        return 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t integer_pow(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--)
        power *= power * ((uint64_t)exponent >> bit & 1 ? (uint64_t)base : 1);
    return (int64_t)power;
}

static Wide wide_result(Elementwise op, Wide a, Wide b, Wide c) {
    Wide greater = a > b ? a : b;
    switch (op) {
    case EW_copy:
    case EW_floor:
    case EW_round: return a;
    case EW_neg: return -a;
    case EW_add: return a + b;
    case EW_sub: return a - b;
    case EW_mul: return a * b;
    case EW_floordiv: return integer_floordiv(a, b);
    case EW_mod: return b == 0 ? 0 : a - b * integer_floordiv(a, b);
    case EW_pow: return integer_pow((int64_t)a, (int64_t)b);
    case EW_abs: return a < 0 ? -a : a;
    case EW_less: return a < b;
    case EW_less_equal: return a <= b;
    case EW_equal: return a == b;
    case EW_not_equal: return a != b;
    case EW_where: return a != 0 ? b : c;
    case EW_minimum: return a + b - greater;
    case EW_maximum: return greater;
    case EW_clamp: return greater < c ? greater : c;
#define BOTH(...)
#define REAL(name, ...) case EW_##name:
#include "base/tables/elementwise.def"
#undef REAL
#undef BOTH
    case EW_COUNT: break;
    }
    abort();
}

int64_t reference_integer(Elementwise op, int64_t a, int64_t b, int64_t c) {
    return (int64_t)wide_result(op, a, b, c);
}

void reference_elementwise(const Interpreter *run, const Node *node, Element *out) {
    Elementwise op = node->attr.elementwise;
    for (int64_t i = 0, size = size_of(node); i < size; i++) {
        Position position = position_of(node, i);
        Element x[3] = {0};
        for (int input = 0; input < node->input_count; input++)
            x[input] = input_of(run, node, input)[offset_of(node->inputs[input], &position)];
        if (node->dtype == DTYPE_INT64)
            out[i].integer = reference_integer(op, x[0].integer, x[1].integer, x[2].integer);
        else
            out[i].real = reference_real(op, x[0].real, x[1].real, x[2].real);
    }
}

void reference_cast(const Interpreter *run, const Node *node, Element *out) {
    const Element *x = input_of(run, node, 0);
    for (int64_t i = 0; i < size_of(node); i++) {
        if (node->dtype == DTYPE_INT64)
            out[i].integer = (int64_t)x[i].real;
        else
            out[i].real = (double)x[i].integer;
    }
}
