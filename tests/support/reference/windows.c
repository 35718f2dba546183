// The ops that slide a window over an image x, where each place gives one pixel of an image y.
#include <math.h>

#include "tests/support/reference/reference.h"

enum { IN_PADDING = -1 };

typedef struct {
    const Window *window;
    const Shape *x, *y;
    int64_t pixels, places, taps; // in one channel of x, of y and of the kernel
} Slide;

static Slide slide_of(const Node *node, const Node *x, const Node *y) {
    const Window *window = node->attr.window;
    return (Slide){
        .window = window,
        .x = &x->shape,
        .y = &y->shape,
        .pixels = x->shape.dim[2] * x->shape.dim[3],
        .places = y->shape.dim[2] * y->shape.dim[3],
        .taps = window->kernel[0] * window->kernel[1],
    };
}

// The pixel of x that lies under `tap` when the window is at `place`.
static int64_t pixel_under(const Slide *slide, int64_t place, int64_t tap) {
    const Window *w = slide->window;
    int64_t places[] = {place / slide->y->dim[3], place % slide->y->dim[3]};
    int64_t taps[] = {tap / w->kernel[1], tap % w->kernel[1]};
    int64_t pixel = 0;
    for (int d = 0; d < 2; d++) {
        int64_t at = places[d] * w->stride[d] + taps[d] * w->dilation[d] - w->padding[d];
        if (at < 0 || at >= slide->x->dim[2 + d])
            return IN_PADDING;
        pixel = pixel * slide->x->dim[2 + d] + at;
    }
    return pixel;
}

// Convolutions. All three join the same triples of elements: each adds the product of two members
// of a triple to the third.

typedef enum { X, WEIGHT, Y, MEMBERS } Member;

typedef struct {
    Member result, left, right;
    Element *out;
    const Element *a, *b;
} Product;

static void join_channels(const Slide *slide, const Product *p, int64_t place, int64_t tap) {
    int64_t pixel = pixel_under(slide, place, tap);
    if (pixel == IN_PADDING)
        return;
    int64_t x_channels = slide->x->dim[1], y_channels = slide->y->dim[1];
    int64_t x_group = x_channels / slide->window->groups;
    int64_t y_group = y_channels / slide->window->groups;
    for (int64_t plane = 0; plane < slide->y->dim[0] * y_channels; plane++) {
        int64_t image = plane / y_channels, channel = plane % y_channels;
        int64_t first = image * x_channels + channel / y_group * x_group;
        for (int64_t i = 0; i < x_group; i++) {
            int64_t at[MEMBERS] = {
                [X] = (first + i) * slide->pixels + pixel,
                [WEIGHT] = (channel * x_group + i) * slide->taps + tap,
                [Y] = plane * slide->places + place,
            };
            p->out[at[p->result]].real += p->a[at[p->left]].real * p->b[at[p->right]].real;
        }
    }
}

static void convolve(const Interpreter *run, const Node *node, Product p) {
    const Node *members[MEMBERS];
    members[p.result] = node;
    members[p.left] = node->inputs[0];
    members[p.right] = node->inputs[1];
    p.a = input_of(run, node, 0);
    p.b = input_of(run, node, 1);
    Slide slide = slide_of(node, members[X], members[Y]);
    for (int64_t place = 0; place < slide.places; place++)
        for (int64_t tap = 0; tap < slide.taps; tap++)
            join_channels(&slide, &p, place, tap);
}

void reference_conv(const Interpreter *run, const Node *node, Element *out) {
    convolve(run, node, (Product){.result = Y, .left = X, .right = WEIGHT, .out = out});
}

void reference_conv_transpose(const Interpreter *run, const Node *node, Element *out) {
    convolve(run, node, (Product){.result = X, .left = Y, .right = WEIGHT, .out = out});
}

void reference_conv_weight_grad(const Interpreter *run, const Node *node, Element *out) {
    convolve(run, node, (Product){.result = WEIGHT, .left = X, .right = Y, .out = out});
}

// Pools

// The element of x that lies under `tap` for element `i` of y.
static int64_t element_under(const Slide *slide, int64_t i, int64_t tap) {
    int64_t pixel = pixel_under(slide, i % slide->places, tap);
    return pixel == IN_PADDING ? IN_PADDING : i / slide->places * slide->pixels + pixel;
}

void reference_avg_pool(const Interpreter *run, const Node *node, Element *out) {
    Slide slide = slide_of(node, node->inputs[0], node);
    for (int64_t i = 0; i < size_of(node); i++) {
        for (int64_t tap = 0; tap < slide.taps; tap++) {
            int64_t at = element_under(&slide, i, tap);
            if (at != IN_PADDING)
                out[i].real += input_of(run, node, 0)[at].real / (double)slide.taps;
        }
    }
}

void reference_avg_pool_grad(const Interpreter *run, const Node *node, Element *out) {
    Slide slide = slide_of(node, node, node->inputs[0]);
    for (int64_t i = 0; i < size_of(node->inputs[0]); i++) {
        for (int64_t tap = 0; tap < slide.taps; tap++) {
            int64_t at = element_under(&slide, i, tap);
            if (at != IN_PADDING)
                out[at].real += input_of(run, node, 0)[i].real / (double)slide.taps;
        }
    }
}

// The first of equals. A NaN beats every number.
static int64_t largest_tap(const Slide *slide, const Element *x, int64_t i) {
    int64_t best = -1;
    double largest = -INFINITY;
    for (int64_t tap = 0; tap < slide->taps; tap++) {
        int64_t at = element_under(slide, i, tap);
        if (at != IN_PADDING && (best < 0 || x[at].real > largest || isnan(x[at].real))) {
            best = tap;
            largest = x[at].real;
        }
    }
    return best;
}

void reference_max_pool(const Interpreter *run, const Node *node, Element *out) {
    Slide slide = slide_of(node, node->inputs[0], node);
    const Element *x = input_of(run, node, 0);
    for (int64_t i = 0; i < size_of(node); i++)
        out[i] = x[element_under(&slide, i, largest_tap(&slide, x, i))];
}

void reference_max_pool_tap(const Interpreter *run, const Node *node, Element *out) {
    Slide slide = slide_of(node, node->inputs[0], node);
    for (int64_t i = 0; i < size_of(node); i++)
        out[i].real = (double)largest_tap(&slide, input_of(run, node, 0), i);
}

void reference_max_pool_grad(const Interpreter *run, const Node *node, Element *out) {
    Slide slide = slide_of(node, node, node->inputs[0]);
    const Element *g = input_of(run, node, 0), *taps = input_of(run, node, 1);
    for (int64_t i = 0; i < size_of(node->inputs[0]); i++)
        out[element_under(&slide, i, (int64_t)taps[i].real)].real += g[i].real;
}
