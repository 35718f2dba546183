// Convolutions, as cuBLAS products of unfolded chunks of pixels, and pools.
#include "codegen/cuda/writer.h"

// Declares `row` and `column`: where a tap of a pixel lies in `source`, or -1 for outside it.
static void locate_tap(CudaWriter *cuda, const Window *w, const Node *source, bool transposed,
                       const Index *pixel, const char *const tap[2]) {
    static const char *const names[] = {"row", "column"};
    for (int axis = 0; axis < 2; axis++)
        code_line(&cuda->device.code,
                  "const long %s = %s(%s, %s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ");",
                  names[axis], transposed ? "tap_in_y" : "tap_in_x",
                  pixel->at[2 + axis] ? pixel->at[2 + axis] : "0", tap[axis], w->stride[axis],
                  w->padding[axis], w->dilation[axis], source->shape.dim[2 + axis]);
}

void cuda_define_pool(CudaWriter *cuda, const Node *node, const Index *index) {
    Code *code = &cuda->device.code;
    const Window *w = node->attr.window;
    const char *name = c_local(&cuda->device, node);
    bool seeks_max = node->op == OP_MAX_POOL || node->op == OP_MAX_POOL_TAP;
    bool transposed = node->op == OP_AVG_POOL_GRAD || node->op == OP_MAX_POOL_GRAD;
    Index from = {{index->at[0], index->at[1], "row", "column"}};
    int64_t taps = w->kernel[0] * w->kernel[1];
    code_line(code, "float pooled = %s, chosen = -1;", seeks_max ? "-INF" : "0");
    code_open(code, "for (long tap = 0; tap < %" PRId64 "; tap++)", taps);
    locate_tap(cuda, w, node->inputs[0], transposed, index,
               (const char *[]){FORMAT(cuda, "tap / %" PRId64, w->kernel[1]),
                                FORMAT(cuda, "tap %% %" PRId64, w->kernel[1])});
    code_line(code, "if (row < 0 || column < 0) continue;");
    code_line(code, "const float seen = %s;", cuda_at(cuda, node->inputs[0], &from));
    if (seeks_max) {
        code_line(code, "if (seen > pooled || chosen < 0) chosen = tap;");
        code_line(code, "pooled = vec_maximum(pooled, seen);");
    } else if (node->op == OP_MAX_POOL_GRAD) {
        code_line(code, "if (%s == tap) pooled += seen;", cuda_at(cuda, node->inputs[1], &from));
    } else {
        code_line(code, "pooled += seen / %" PRId64 ";", taps);
    }
    code_close(code);
    code_line(code, "const float %s = %s;", name,
              node->op == OP_MAX_POOL_TAP ? "chosen" : "pooled");
}

// A convolution as one product for each group: [pixels, depth] by [depth, cols].
typedef struct {
    const Window *window;
    const Node *source; // what is unfolded
    const Shape *image; // whose pixels are the rows
    bool transposed;
    int64_t groups, channels, depth, cols;
    int64_t pixels, chunk;
    const char *first; // the host's variable for the chunk's first pixel
} Unfolding;

// Opens a kernel over [groups, chunk, width], and finds each one's pixel.
static Index open_chunk(CudaWriter *cuda, const Unfolding *u, int64_t width) {
    cuda_open(cuda, u->groups * u->chunk * width, false);
    code_line(&cuda->device.code,
              "const long group = i / %" PRId64 ", p = i / %" PRId64 " %% %" PRId64
              ", j = i %% %" PRId64 ", pixel = %s + p;",
              u->chunk * width, width, u->chunk, width, cuda_passed(cuda, u->first));
    Index pixel = {0};
    cuda_take_apart(cuda, "pixel", u->image, FIRST_DIMS(4) & ~2U, ROW_MAJOR, &pixel);
    return pixel;
}

// Column j of a patch is a tap and a channel of the group.
static const char *const *split_depth(CudaWriter *cuda, const Unfolding *u) {
    static const char *const tap[] = {"tap_row", "tap_column"};
    code_line(&cuda->device.code,
              "const long tap_row = j / %" PRId64 ", tap_column = j / %" PRId64 " %% %" PRId64
              ", channel = j %% %" PRId64 ";",
              u->channels * u->window->kernel[1], u->channels, u->window->kernel[1], u->channels);
    return tap;
}

static Matrix unfold_chunk(CudaWriter *cuda, const Unfolding *u) {
    Matrix patches = cuda_new_matrix(cuda, "patches", SHAPE(u->groups, u->chunk, u->depth), true);
    Index pixel = open_chunk(cuda, u, u->depth);
    locate_tap(cuda, u->window, u->source, u->transposed, &pixel, split_depth(cuda, u));
    Index from = {{pixel.at[0], FORMAT(cuda, "(group * %" PRId64 " + channel)", u->channels), "row",
                   "column"}};
    code_line(&cuda->device.code, "%s = narrow(row < 0 || column < 0 ? 0 : %s);",
              cuda_matrix_element(cuda, &patches, "group", "p", "j"),
              cuda_at(cuda, u->source, &from));
    cuda_launch(cuda, "unfold");
    return patches;
}

static Matrix copy_chunk(CudaWriter *cuda, const Unfolding *u, const Node *y) {
    Matrix copy = cuda_new_matrix(cuda, "pixels", SHAPE(u->groups, u->chunk, u->cols), true);
    Index from = open_chunk(cuda, u, u->cols);
    from.at[1] = FORMAT(cuda, "(group * %" PRId64 " + j)", u->cols);
    code_line(&cuda->device.code, "%s = narrow(%s);",
              cuda_matrix_element(cuda, &copy, "group", "p", "j"), cuda_at(cuda, y, &from));
    cuda_launch(cuda, "pack_pixels");
    return copy;
}

static Matrix copy_weight(CudaWriter *cuda, const Unfolding *u, const Node *weight) {
    Matrix copy = cuda_new_matrix(cuda, "packed", SHAPE(u->groups, u->depth, u->cols), true);
    int64_t size = shape_size(&weight->shape);
    cuda_open(cuda, size, false);
    code_line(&cuda->device.code,
              "const long group = i / %" PRId64 ", j = i / %" PRId64 " %% %" PRId64
              ", col = i %% %" PRId64 ";",
              u->depth * u->cols, u->cols, u->depth, u->cols);
    const char *const *tap = split_depth(cuda, u);
    Index from = {{FORMAT(cuda, "(group * %" PRId64 " + %s)", weight->shape.dim[0] / u->groups,
                          u->transposed ? "channel" : "col"),
                   u->transposed ? "col" : "channel", tap[0], tap[1]}};
    code_line(&cuda->device.code, "%s = narrow(%s);",
              cuda_matrix_element(cuda, &copy, "group", "j", "col"), cuda_at(cuda, weight, &from));
    cuda_launch(cuda, "pack_weight");
    return copy;
}

static Unfolding unfolding_of(CudaWriter *cuda, const Node *node) {
    const Window *window = node->attr.window;
    const Node *image = node->op == OP_CONV_WEIGHT_GRAD ? node->inputs[1] : node;
    Unfolding u = {.window = window,
                   .source = node->inputs[0],
                   .image = &image->shape,
                   .transposed = node->op == OP_CONV_TRANSPOSE,
                   .groups = window->groups,
                   .channels = node->inputs[0]->shape.dim[1] / window->groups,
                   .cols = image->shape.dim[1] / window->groups,
                   .pixels = shape_size(&image->shape) / image->shape.dim[1],
                   .first = cuda_host_variable(cuda, "long ", "first")};
    u.depth = window->kernel[0] * window->kernel[1] * u.channels;
    u.chunk = cuda_chunk(u.pixels, cuda->chunk_elements / (u.groups * u.depth));
    return u;
}

// Every result is a matrix whose columns are its channels, so a group's are a slice of them.
void cuda_write_conv(CudaWriter *cuda, const Node *node) {
    Unfolding u = unfolding_of(cuda, node);
    bool of_weight = node->op == OP_CONV_WEIGHT_GRAD;
    Matrix result = cuda_matrix_in(cuda, node, u.groups * u.cols, u.cols);
    Matrix weight = of_weight ? (Matrix){0} : copy_weight(cuda, &u, node->inputs[1]);
    cuda_open_loop(cuda, u.first, u.pixels, u.chunk);
    Matrix patches = unfold_chunk(cuda, &u);
    if (of_weight) {
        Matrix y = copy_chunk(cuda, &u, node->inputs[1]);
        cuda_multiply(cuda, (Gemm){u.groups, u.depth, u.cols, u.chunk, result,
                                   cuda_transposed(patches), y, FORMAT(cuda, "%s > 0", u.first)});
    } else {
        result.pointer = FORMAT(cuda, "%s + %s * %" PRId64, result.pointer, u.first, result.stride);
        cuda_multiply(cuda,
                      (Gemm){u.groups, u.chunk, u.cols, u.depth, result, patches, weight, NULL});
    }
    code_close(&cuda->host.code);
}
