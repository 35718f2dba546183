// A model is a run of moves, each of which replaces the tensor `x` and keeps its values near 1.
// Some values of x are kept under other names for later moves, which makes the chain a graph.
// C leaves the order of arguments open, so no call here rolls the dice in two of them.
#include "tests/support/random_model.h"

#include "base/text.h"
#include "ir/graph.h"
#include "tests/support/dice.h"

enum {
    MOST_RANK = 5,
    SMALL_ELEMENTS = 3000,
    LARGE_ELEMENTS = 50000,
    MOST_FAN_IN = 40, // times the most elements: the multiply-adds of a convolution
};

typedef struct {
    const char *name;
    Shape shape;
} Kept;

typedef struct {
    Arena *arena;
    Dice dice;
    Text text;
    bool is_large;
    bool trains; // x depends on a trainable parameter
    int names;
    Shape x;
    LIST(Kept) kept;
} Writer;

#define SAY(w, ...) (text_printf(&(w)->text, __VA_ARGS__), text_put(&(w)->text, "\n"))

static bool one_in(Writer *w, int odds) {
    return dice_one_in(&w->dice, odds);
}

static const char *text_of(Writer *w, Shape shape) {
    return shape_text(w->arena, &shape);
}

static const char *new_name(Writer *w, const char *stem) {
    return arena_printf(w->arena, "%s%d", stem, ++w->names);
}

static int64_t *last_of(Shape *shape) {
    return &shape->dim[shape->rank - 1];
}

static Shape without_dim(Shape shape, int dim) {
    for (int d = dim; d + 1 < shape.rank; d++)
        shape.dim[d] = shape.dim[d + 1];
    shape.rank--;
    return shape;
}

static Shape with_dim(Shape shape, int dim, int64_t size) {
    for (int d = shape.rank++; d > dim; d--)
        shape.dim[d] = shape.dim[d - 1];
    shape.dim[dim] = size;
    return shape;
}

static bool fits(const Writer *w, Shape shape) {
    return shape.rank <= MOST_RANK &&
           shape_size(&shape) <= (w->is_large ? LARGE_ELEMENTS : SMALL_ELEMENTS);
}

static int any_dim(Writer *w) {
    return dice_below(&w->dice, w->x.rank);
}

// `shape`, which must fit, with a new size for one dimension.
static Shape resized(Writer *w, Shape shape, int dim) {
    static const int small[] = {1, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 16, 17, 31, 33, 64, 67};
    static const int large[] = {1, 3, 17, 37, 48, 64, 67, 130, 256, 257, 613, 613, 1031, 1031};
    do
        shape.dim[dim] = w->is_large ? DICE_PICK(&w->dice, large) : DICE_PICK(&w->dice, small);
    while (!fits(w, shape));
    return shape;
}

// Declares a tensor for x to meet.
static const char *declare(Writer *w, Shape shape) {
    const char *name = new_name(w, "t");
    if (one_in(w, 3)) {
        SAY(w, "input %s: float%s", name, text_of(w, shape));
    } else {
        SAY(w, "param %s: float%s", name, text_of(w, shape));
        w->trains = true;
    }
    return name;
}

// The same, but now and then as a view of a tensor with another shape.
static const char *operand(Writer *w, Shape shape) {
    if (shape.rank >= 2 && one_in(w, 4)) {
        Shape stored =
            with_dim(without_dim(shape, shape.rank - 1), shape.rank - 2, *last_of(&shape));
        return arena_printf(w->arena, "transpose(%s, -1, -2)", declare(w, stored));
    }
    if (one_in(w, 6)) {
        long end = ++*last_of(&shape);
        return arena_printf(w->arena, "slice(%s, -1, 1, %ld)", declare(w, shape), end);
    }
    return declare(w, shape);
}

// Integers from 0 to `bound`: an input, or arithmetic on one.
static const char *indices(Writer *w, Shape shape, long bound) {
    const char *name = new_name(w, "ids");
    SAY(w, "input %s: int%s < %ld", name, text_of(w, shape), bound);
    switch (dice_below(&w->dice, 5)) {
    case 0: return arena_printf(w->arena, "(%s * 3 - 7) %% %ld", name, bound);
    case 1: return arena_printf(w->arena, "%ld - %s // 2", bound - 1, name);
    default: return name;
    }
}

static const char *call_options(Writer *w) {
    if (one_in(w, 5))
        return ", frozen = true";
    w->trains = true;
    return one_in(w, 4) ? ", recompute = true" : "";
}

static void combine_with(Writer *w, const char *other) {
    static const char *const forms[] = {
        "x + y", "x + y", "y - x", "x * y", "x / (y * y + 1)", "x * sigmoid(y) + y",
    };
    SAY(w, "y = %s", other);
    SAY(w, "x = %s", DICE_PICK(&w->dice, forms));
}

// The moves. One that does not suit the shape of x does nothing.

static void smooth_function(Writer *w) {
    static const char *const forms[] = {
        "tanh(x)",
        "sigmoid(x)",
        "silu(x)",
        "gelu(x)",
        "sin(x)",
        "cos(x)",
        "exp(tanh(x))",
        "gelu(x, approximate = \"tanh\")",
        "log(x * x + 1)",
        "sqrt(x * x + 1)",
        "-x",
        "0.5 * x + 0.25",
        "tanh(x) ** 2",
        "2 ** sin(x)",
        "x + rand(x.shape)",
        "dropout(x, 0.2, train = true)",
    };
    SAY(w, "x = %s", DICE_PICK(&w->dice, forms));
}

// In a large tensor, rounding would put some element on the wrong side of the kink.
static void kinked_function(Writer *w) {
    static const char *const forms[] = {
        "relu(x + 0.3)",
        "abs(x - 0.1)",
        "clamp(x, -0.6, 0.7)",
        "where(x > 0.2, x, sin(x) / 2)",
    };
    if (shape_size(&w->x) <= SMALL_ELEMENTS)
        SAY(w, "x = %s", DICE_PICK(&w->dice, forms));
}

static void broadcast(Writer *w) {
    Shape other = w->x;
    for (int d = 0; d < other.rank; d++) {
        if (w->x.dim[d] == 1) {
            w->x = resized(w, w->x, d);
            other.dim[d] = w->x.dim[d];
        } else if (one_in(w, 3)) {
            other.dim[d] = 1;
        }
    }
    while (other.rank > 1 && other.dim[0] == 1)
        other = without_dim(other, 0);
    combine_with(w, operand(w, other));
}

static void rejoin(Writer *w) {
    if (w->kept.count == 0)
        return;
    Kept kept = w->kept.items[dice_below(&w->dice, w->kept.count)];
    Shape both;
    if (shape_broadcast(&w->x, &kept.shape, &both) && fits(w, both)) {
        combine_with(w, kept.name);
        w->x = both;
    } else if (shape_size(&kept.shape) == shape_size(&w->x)) {
        combine_with(w, arena_printf(w->arena, "reshape(%s, x.shape)", kept.name));
    } else {
        combine_with(w, arena_printf(w->arena, "mean(%s)", kept.name));
    }
}

static void permute(Writer *w) {
    Shape order = {0};
    for (int d = 0; d < w->x.rank; d++)
        order = with_dim(order, dice_below(&w->dice, d + 1), d);
    Shape before = w->x;
    for (int d = 0; d < w->x.rank; d++)
        w->x.dim[d] = before.dim[order.dim[d]];
    SAY(w, "x = permute(x, %s)", text_of(w, order));
}

// Merges two dimensions, or splits one.
static void reshape(Writer *w) {
    int dim = any_dim(w);
    if (dim + 1 < w->x.rank && one_in(w, 2)) {
        w->x.dim[dim + 1] *= w->x.dim[dim];
        w->x = without_dim(w->x, dim);
    } else if (w->x.rank < MOST_RANK) {
        int64_t factor = 1 + dice_below(&w->dice, w->x.dim[dim]);
        while (w->x.dim[dim] % factor != 0)
            factor--;
        w->x.dim[dim] /= factor;
        w->x = with_dim(w->x, dim, factor);
    }
    SAY(w, "x = reshape(x, %s)", text_of(w, w->x));
}

static void expand(Writer *w) {
    if (w->x.rank == MOST_RANK)
        return;
    int dim = any_dim(w);
    Shape thin = with_dim(w->x, dim, 1);
    w->x = resized(w, thin, dim);
    SAY(w, "x = expand(reshape(x, %s), %s)", text_of(w, thin), text_of(w, w->x));
}

static void slice(Writer *w) {
    int dim = any_dim(w);
    int start = dice_below(&w->dice, w->x.dim[dim] / 2 + 1);
    int length = 1 + dice_below(&w->dice, w->x.dim[dim] - start);
    w->x.dim[dim] = length;
    SAY(w, "x = slice(x, %d, %d, %d)", dim, start, start + length);
}

static void split_and_swap(Writer *w) {
    int dim = any_dim(w);
    long size = w->x.dim[dim];
    if (size < 2)
        return;
    long first = 1 + dice_below(&w->dice, size - 1);
    SAY(w, "a, b = split(x, [%ld, %ld], dim = %d)", first, size - first, dim);
    SAY(w, "x = concat([%s, a], %d)", one_in(w, 2) ? "b" : "tanh(b)", dim);
}

static void concat(Writer *w) {
    int dim = any_dim(w);
    Shape other = resized(w, w->x, dim), whole = w->x;
    whole.dim[dim] += other.dim[dim] + w->x.dim[dim];
    if (!fits(w, whole))
        return;
    SAY(w, "x = concat([x, %s, cos(x)], %d)", operand(w, other), dim);
    w->x = whole;
}

static void reduce(Writer *w) {
    if (w->x.rank < 2)
        return;
    bool keeps = one_in(w, 2);
    int dim = any_dim(w);
    Shape dims = SHAPE(dim), before = w->x;
    if (w->x.rank > 2 && dim > 0 && one_in(w, 2))
        dims = with_dim(dims, 1, dice_below(&w->dice, dim));
    for (int i = 0; i < dims.rank; i++) {
        w->x = without_dim(w->x, (int)dims.dim[i]);
        if (keeps)
            w->x = with_dim(w->x, (int)dims.dim[i], 1);
    }
    SAY(w, "x = sum(x, dim = %s, keepdim = %s) / %ld", text_of(w, dims), keeps ? "true" : "false",
        (long)(shape_size(&before) / shape_size(&w->x)));
}

static void normalise(Writer *w) {
    int dim = any_dim(w);
    if (w->x.dim[dim] == 1)
        return;
    if (one_in(w, 2))
        SAY(w, "x = softmax(x, dim = %d) * %ld", dim, (long)(w->x.dim[dim] + 1) / 2);
    else
        SAY(w, "x = x / sqrt(mean(x * x, dim = %d, keepdim = true) + 0.1)", dim);
}

static void linear(Writer *w) {
    static const char *const forms[] = {"", "", ", bias = false", ", transposed = true"};
    const char *form = DICE_PICK(&w->dice, forms);
    w->x = resized(w, w->x, w->x.rank - 1);
    SAY(w, "x = linear(x, %ld%s%s)", (long)*last_of(&w->x), form, call_options(w));
}

static void residual_block(Writer *w) {
    Shape hidden = resized(w, w->x, w->x.rank - 1);
    const char *name = new_name(w, "residual");
    SAY(w, "block %s(x) {", name);
    SAY(w, "    return x + linear(gelu(linear(x, %ld)), x.shape[-1])", (long)*last_of(&hidden));
    SAY(w, "}");
    SAY(w, "x = %s(x, name = \"%s\"%s)", name, name, call_options(w));
}

// Out to another width and back, through the same weight.
static void tied_layers(Writer *w) {
    Shape hidden = resized(w, w->x, w->x.rank - 1);
    const char *name = new_name(w, "tied");
    SAY(w, "x = tanh(linear(x, %ld, bias = false, name = \"%s\"%s))", (long)*last_of(&hidden), name,
        call_options(w));
    SAY(w, "x = linear(x, %ld, bias = false, transposed = true, name = \"%s\", reuse = true)",
        (long)*last_of(&w->x), name);
}

// The other factor has some of the batch dimensions of x, and is on either side.
static void matmul(Writer *w) {
    if (w->x.rank < 2)
        return;
    bool on_left = one_in(w, 3);
    int inner = w->x.rank - (on_left ? 2 : 1), outer = w->x.rank - (on_left ? 1 : 2);
    long k = w->x.dim[inner];
    w->x = resized(w, w->x, inner);
    Shape other = w->x;
    other.dim[outer] = k;
    for (int d = 0; d < other.rank - 2; d++)
        if (one_in(w, 3) || shape_size(&other) > LARGE_ELEMENTS)
            other.dim[d] = 1;
    while (other.rank > 2 && other.dim[0] == 1)
        other = without_dim(other, 0);
    SAY(w, "y = %s", operand(w, other));
    SAY(w, "x = %s / sqrt(%ld)", on_left ? "y @ x" : "x @ y", k);
}

static void self_attention(Writer *w) {
    Shape scores = w->x;
    *last_of(&scores) = shape_back(&w->x, 2);
    if (w->x.rank >= 2 && fits(w, scores))
        SAY(w, "x = softmax(sin(x) @ transpose(x, -1, -2) / x.shape[-1]) @ x");
}

static void embedding(Writer *w) {
    if (w->x.rank < 2)
        return;
    long count = resized(w, SHAPE(1), 0).dim[0];
    const char *ids = indices(w, without_dim(w->x, w->x.rank - 1), count);
    const char *padding = one_in(w, 3) ? ", padding_idx = 0" : "";
    SAY(w, "x = x + embedding(%s, %ld, x.shape[-1]%s%s)", ids, count, padding, call_options(w));
}

static void gather(Writer *w) {
    int dim = any_dim(w);
    long count = w->x.dim[dim];
    w->x = resized(w, w->x, dim);
    SAY(w, "x = gather(x, %d, %s)", dim, indices(w, w->x, count));
}

static void mask(Writer *w) {
    SAY(w, "x = where(arange(x.shape[-1]) %% 3 != 1, x, (%s) / 4)", indices(w, w->x, 5));
}

static void (*const moves[])(Writer *w) = {
    smooth_function, smooth_function, smooth_function, kinked_function, broadcast,   broadcast,
    rejoin,          rejoin,          permute,         permute,         reshape,     reshape,
    expand,          slice,           split_and_swap,  concat,          reduce,      normalise,
    linear,          linear,          linear,          residual_block,  tied_layers, matmul,
    matmul,          self_attention,  embedding,       gather,          mask,
};

// The moves for images, where x has four dimensions.

static const char *pair_of(Writer *w, const int64_t pair[2]) {
    return text_of(w, SHAPE(pair[0], pair[1]));
}

static Window any_window(Writer *w) {
    static const int kernels[] = {1, 1, 2, 3, 3, 3, 4, 5}, steps[] = {1, 1, 1, 1, 2, 2, 3};
    Window window = {.groups = 1};
    bool is_padded = one_in(w, 2);
    for (int d = 0; d < 2; d++) {
        window.kernel[d] = DICE_PICK(&w->dice, kernels);
        window.stride[d] = DICE_PICK(&w->dice, steps);
        window.dilation[d] = DICE_PICK(&w->dice, steps);
        window.padding[d] = is_padded ? dice_below(&w->dice, window.kernel[d] + 1) : 0;
    }
    return window;
}

static const char *window_text(Writer *w, const Window *window) {
    return arena_printf(w->arena, "%s, stride = %s, padding = %s", pair_of(w, window->kernel),
                        pair_of(w, window->stride), pair_of(w, window->padding));
}

// Changes the height and width of `shape`. False if nothing would be left of it, or too much.
static bool slide(const Writer *w, const Window *window, bool transposed, Shape *shape) {
    for (int d = 0; d < 2; d++) {
        int64_t *size = &shape->dim[2 + d], stride = window->stride[d];
        int64_t reach = (window->kernel[d] - 1) * window->dilation[d] + 1 - 2 * window->padding[d];
        if (transposed)
            *size = (*size - 1) * stride + reach;
        else
            *size = *size < reach ? 0 : (*size - reach) / stride + 1;
        if (*size < 1)
            return false;
    }
    return fits(w, *shape);
}

static int64_t any_divisor(Writer *w, int64_t n) {
    int64_t divisor = one_in(w, 3) ? n : 1 + dice_below(&w->dice, n);
    while (n % divisor != 0)
        divisor--;
    return divisor;
}

static bool is_affordable(const Writer *w, const Window *window, Shape result) {
    int64_t fan_in = w->x.dim[1] / window->groups * window->kernel[0] * window->kernel[1];
    return shape_size(&result) * fan_in <= (int64_t)LARGE_ELEMENTS * MOST_FAN_IN;
}

static void convolution(Writer *w) {
    bool transposed = one_in(w, 4);
    Window window;
    Shape result;
    do {
        window = any_window(w);
        window.groups = one_in(w, 3) ? any_divisor(w, w->x.dim[1]) : 1;
        result = resized(w, w->x, 1);
        result.dim[1] = (result.dim[1] + window.groups - 1) / window.groups * window.groups;
    } while (!slide(w, &window, transposed, &result) || !is_affordable(w, &window, result));
    const char *bias = one_in(w, 3) ? ", bias = false" : "";
    SAY(w, "x = %s(x, %ld, %s, dilation = %s, groups = %ld%s%s)",
        transposed ? "conv_transpose2d" : "conv2d", (long)result.dim[1], window_text(w, &window),
        pair_of(w, window.dilation), (long)window.groups, bias, call_options(w));
    w->x = result;
}

// In a large tensor, rounding would make another element the largest of some window.
static void pool(Writer *w) {
    bool takes_largest = shape_size(&w->x) <= SMALL_ELEMENTS && one_in(w, 2);
    Window window;
    Shape result;
    do {
        window = any_window(w);
        result = w->x;
        for (int d = 0; d < 2; d++) {
            window.dilation[d] = 1;
            window.padding[d] /= 2;
        }
    } while (!slide(w, &window, false, &result));
    SAY(w, "x = %s_pool2d(x, %s)", takes_largest ? "max" : "avg", window_text(w, &window));
    w->x = result;
}

static void upsample(Writer *w) {
    long scale = 1 + dice_below(&w->dice, 3);
    Shape result = SHAPE(w->x.dim[0], w->x.dim[1], w->x.dim[2] * scale, w->x.dim[3] * scale);
    if (!fits(w, result))
        return;
    SAY(w, "x = upsample(x, %ld)", scale);
    w->x = result;
}

// The large eps of the norms keeps a nearly constant x from being blown up.
static void batch_norm(Writer *w) {
    if (shape_size(&w->x) == w->x.dim[1])
        return;
    const char *options = one_in(w, 4) ? ", affine = false" : call_options(w);
    SAY(w, "x = batch_norm(x, eps = 0.1, momentum = 0.3%s)", options);
}

static void group_norm(Writer *w) {
    long groups = any_divisor(w, w->x.dim[1]);
    if (shape_size(&w->x) == w->x.dim[0] * groups)
        return;
    const char *options = one_in(w, 4) ? ", affine = false" : call_options(w);
    SAY(w, "x = group_norm(x, %ld, eps = 0.1%s)", groups, options);
}

static void normed_convolution(Writer *w) {
    convolution(w);
    batch_norm(w);
    kinked_function(w);
}

static void (*const image_moves[])(Writer *w) = {
    convolution, convolution, convolution, normed_convolution, normed_convolution,
    pool,        pool,        upsample,    batch_norm,         group_norm,
};

static void keep(Writer *w) {
    Kept kept = {new_name(w, "x"), w->x};
    LIST_PUSH(w->arena, &w->kept, kept);
    SAY(w, "%s = x", kept.name);
    if (one_in(w, 4))
        SAY(w, "output %s", kept.name);
}

static void begin(Writer *w) {
    int rank = w->is_large ? 2 + one_in(w, 3) : 1 + dice_below(&w->dice, 4);
    do {
        w->x = (Shape){0};
        while (w->x.rank < rank)
            w->x = resized(w, with_dim(w->x, 0, 1), 0);
    } while (w->is_large && shape_size(&w->x) < LARGE_ELEMENTS / 4);
}

static void begin_with_images(Writer *w) {
    int longest = w->is_large ? 40 : 9;
    w->x = SHAPE(1 + dice_below(&w->dice, 3), 1, 1, 1);
    w->x.dim[2] += dice_below(&w->dice, longest);
    w->x.dim[3] += dice_below(&w->dice, longest);
    w->x = resized(w, w->x, 1);
}

// The squared error is scaled so that a step changes the weights well beyond the tolerance.
static void finish(Writer *w) {
    while (!w->trains)
        linear(w);
    SAY(w, "output x");
    if (w->x.rank >= 2 && *last_of(&w->x) > 1 && one_in(w, 3)) {
        Shape rows = without_dim(w->x, w->x.rank - 1);
        SAY(w, "loss cross_entropy(x, %s)", indices(w, rows, *last_of(&w->x)));
    } else {
        SAY(w, "input wanted: float%s", text_of(w, w->x));
        SAY(w, "loss mse(x, wanted) * sqrt(%ld) / 4", (long)shape_size(&w->x));
    }
}

const char *random_model(Arena *arena, long seed) {
    Writer w = {
        .arena = arena, .dice = {(uint64_t)seed}, .text.arena = arena, .is_large = seed % 10 == 0};
    bool has_images = seed % 3 == 0;
    (has_images ? begin_with_images : begin)(&w);
    SAY(&w, "input x: float%s", text_of(&w, w.x));
    for (int left = 2 + dice_below(&w.dice, w.is_large ? 5 : 11); left > 0; left--) {
        if (one_in(&w, 3))
            keep(&w);
        if (has_images && w.x.rank == 4 && !one_in(&w, 3))
            DICE_PICK(&w.dice, image_moves)(&w);
        else
            DICE_PICK(&w.dice, moves)(&w);
    }
    finish(&w);
    return text_string(&w.text);
}
