// Sees a product as one of two matrices.
#include "codegen/cpu/schedule.h"
#include "ir/ops/op.h"

#define PIXELS (FIRST_DIMS(4) & ~2U)

int64_t cpu_depth(const Node *product) {
    return op_def(product->op)->depth(product);
}

static bool is_list_of_pixels(const Lowering *low, const Node *image) {
    return view_merges(view_of(low, image), &image->shape, PIXELS, CHANNELS_LAST);
}

static bool is_pointwise(const Lowering *low, const Node *conv) {
    const Window *window = conv->attr.window;
    for (int d = 0; d < 2; d++)
        if (window->kernel[d] != 1 || window->stride[d] != 1 || window->padding[d] != 0)
            return false;
    const Node *image = conv->op == OP_CONV_WEIGHT_GRAD ? conv->inputs[1] : conv;
    return window->groups == 1 && is_list_of_pixels(low, conv->inputs[0]) &&
           dims_size(&image->shape, PIXELS) == dims_size(&conv->inputs[0]->shape, PIXELS) &&
           (image == conv || is_list_of_pixels(low, image));
}

static bool is_convolution(Op op) {
    return op == OP_CONV || op == OP_CONV_TRANSPOSE || op == OP_CONV_WEIGHT_GRAD;
}

bool cpu_lists_products(const Kernel *kernel) {
    return kernel->anchor->op == OP_MATMUL && __builtin_popcount(kernel->cols) == 2;
}

bool cpu_multiplies_in_bf16(const Lowering *low, const Node *product) {
    return low->narrow == DTYPE_BF16 && !is_convolution(product->op) &&
           !node_multiplies_in_fp32(product);
}

Op cpu_made_as(const Lowering *low, const Node *anchor) {
    return is_convolution(anchor->op) && is_pointwise(low, anchor) ? OP_MATMUL : anchor->op;
}

Factor cpu_factor(const Lowering *low, const Node *x, int own, int along, int summed) {
    const View *view = view_of(low, x);
    return (Factor){x, view_along(view, along, view->stride[own]), view->stride[summed]};
}

// Its dimension `summed` is the inner one.
static Factor summed_along(const Node *x, View view, int summed) {
    Factor factor = {x, view, view.stride[summed]};
    factor.view.stride[summed] = 0;
    return factor;
}

// Its channels are the domain's dimension `along`, and the sum is over its pixels.
static Factor summed_over_pixels(const Lowering *low, const Node *image, int along) {
    const View *view = view_of(low, image);
    return (Factor){image, view_along(view, along, view->stride[1]),
                    view_merged_stride(view, &image->shape, PIXELS)};
}

static Factors pointwise_factors(const Lowering *low, const Node *conv) {
    const Node *a = conv->inputs[0], *b = conv->inputs[1];
    if (conv->op == OP_CONV_WEIGHT_GRAD)
        return (Factors){summed_over_pixels(low, a, 1), summed_over_pixels(low, b, 0)};
    int made = conv->op == OP_CONV_TRANSPOSE;
    return (Factors){summed_along(a, *view_of(low, a), 1), cpu_factor(low, b, made, 1, !made)};
}

// A matmul's result may lie transposed, and is then made as b' a'.
Factors cpu_factors(const Lowering *low, const Kernel *kernel) {
    const Node *product = kernel->anchor, *a = product->inputs[0], *b = product->inputs[1];
    if (is_convolution(product->op))
        return pointwise_factors(low, product);
    int last = product->shape.rank - 1;
    Factor first = summed_along(a, *view_of(low, a), last),
           second = summed_along(b, view_in(low, kernel, b), last - 1);
    return kernel->cols == 1U << last ? (Factors){first, second} : (Factors){second, first};
}
