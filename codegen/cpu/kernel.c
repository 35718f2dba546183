// One kernel's function: its variables, its loops over jobs and strips, and its shared reductions.
#include <inttypes.h>

#include "codegen/cpu/writer.h"

static void declare_scalar(Writer *w, const Node *node) {
    const char *value = node->op == OP_CORRECTION ? FORMAT(w, "s->correction[%d]", node->attr.index)
                                                  : c_constant(w->arena, node);
    code_line(&w->code, "const %s %s = %s;", c_type(node), c_variable(w->arena, node), value);
}

static void declare_buffer(Writer *w, Access access) {
    const Node *node = access.buffer->node;
    if (access.buffer->storage == STORAGE_SCALAR) {
        declare_scalar(w, node);
        return;
    }
    const char *name = node->op == OP_LEAF ? node->attr.leaf->name : NULL;
    code_line(&w->code, "%s%s *%s = %s(%" PRId64 "); // %s%s%s", access.writes ? "" : "const ",
              c_type(node), c_variable(w->arena, node), c_region(access.buffer),
              access.buffer->offset, shape_text(w->arena, &node->shape), name ? " " : "",
              name ? c_comment(w->arena, name) : "");
}

static int64_t partial_size(const Writer *w, const Buffer *partial) {
    return partial->elements / tiling_copies(w->cpu, w->tiling);
}

static void start_partial(Writer *w, const Node *step, const Buffer *partial, const char *copy) {
    const char *name = c_variable(w->arena, step), *type = c_type(step);
    int64_t size = partial_size(w, partial);
    code_line(&w->code, "%s *my_%s = all_%s + %s * %" PRId64 "L, empty_%s = %s;", type, name, name,
              copy, size, name, step->attr.reduce.kind == REDUCE_SUM ? "0" : "-INF");
    code_line(&w->code, "%s(1, %" PRId64 ", my_%s, 0, 1, &empty_%s, 0, 0);",
              c_primitive(w, "copy", step), size, name, name);
}

static void finish_partial(Writer *w, const Node *step, const Buffer *partial) {
    enum { PIECE = 256 };
    const char *name = c_variable(w->arena, step);
    int64_t size = shape_size(&step->shape);
    code_open(&w->code, "FOR_MY_SHARE(job, %" PRId64 ")", divide_up(size, PIECE));
    code_line(&w->code, "long j = job * %d;", PIECE);
    code_line(&w->code,
              "%s(%d, MIN(%d, %" PRId64 " - j), %s + j, 0, 1, all_%s + j, %" PRId64 ", 1, 1);",
              c_primitive(w, ir_node_name(step), step), tiling_copies(w->cpu, w->tiling), PIECE,
              size, name, name, partial_size(w, partial));
    code_close(&w->code);
}

static void write_declarations(Writer *w) {
    const Kernel *kernel = w->kernel;
    for (int i = 0; i < kernel->accesses.count; i++)
        if (!kernel->accesses.items[i].buffer->is_partial)
            declare_buffer(w, kernel->accesses.items[i]);
    if (kernel->anchor && node_slides(kernel->anchor))
        c_declare_slide(w, kernel->anchor);
    if (kernel->anchor && node_attends(kernel->anchor))
        c_declare_heads(w, kernel->anchor);
    for (int s = 0; s < kernel->ops.count; s++) {
        const Node *step = kernel->ops.items[s];
        if (buffer_of(w->low, step)->storage == STORAGE_NONE)
            code_line(&w->code, "%s *%s = TILE(%" PRId64 ");", c_type(step),
                      c_variable(w->arena, step), w->tiling->places[s].scratch);
        if (w->tiling->places[s].partial)
            code_line(&w->code, "%s *all_%s = ARENA(%" PRId64 "); // one for each %s", c_type(step),
                      c_variable(w->arena, step), w->tiling->places[s].partial->offset,
                      w->tiling->chunks ? "chunk" : "thread");
    }
    if (w->tiling->holds_left)
        code_line(&w->code, "const float *held = 0;");
}

static const char *axis_variable(const Writer *w, int axis) {
    int from_end = w->tiling->axis_count - axis;
    return from_end == 1 ? "j" : from_end == 2 ? "i" : FORMAT(w, "o%d", axis);
}

static void open_jobs(Writer *w) {
    const Tiling *tiling = w->tiling;
    int64_t jobs = tiling_jobs(tiling);
    const char *copy = !tiling->chunks ? "w->id" : tiling->chunks < jobs ? "chunk" : "job";
    if (tiling->chunks)
        code_open(&w->code, "FOR_MY_CHUNKS(%s, %d)", copy, tiling->chunks);
    for (int s = 0; s < w->kernel->ops.count; s++)
        if (tiling->places[s].partial)
            start_partial(w, w->kernel->ops.items[s], tiling->places[s].partial, copy);
    if (tiling->chunks && tiling->chunks < jobs)
        code_open(&w->code, "FOR_SHARE(job, %" PRId64 ", chunk, %d)", jobs, tiling->chunks);
    else if (!tiling->chunks && !tiling->solo)
        code_open(&w->code, "FOR_MY_SHARE(job, %" PRId64 ")", jobs);
    else if (tiling->solo && jobs > 1)
        code_open(&w->code, "for (long job = 0; job < %" PRId64 "; job++)", jobs);
}

// Takes the job's number apart into a place along each axis that the threads share.
static void locate_job(Writer *w) {
    const Tiling *tiling = w->tiling;
    int64_t jobs = tiling_jobs(tiling), inside = jobs;
    for (int i = 0; i < tiling->axis_count; i++) {
        const TileAxis *axis = &tiling->axes[i];
        if (axis->serial || axis_blocks(axis) == 1)
            continue;
        bool outermost = inside == jobs;
        inside /= axis_blocks(axis);
        w->start[i] = axis_variable(w, i);
        code_line(&w->code, "long %s = job%s%s%s;", w->start[i],
                  inside > 1 ? FORMAT(w, " / %" PRId64, inside) : "",
                  outermost ? "" : FORMAT(w, " %% %" PRId64, axis_blocks(axis)),
                  axis->block > 1 ? FORMAT(w, " * %" PRId64, axis->block) : "");
    }
}

static void open_serial_loops(Writer *w) {
    for (int i = 0; i < w->tiling->axis_count; i++) {
        const TileAxis *axis = &w->tiling->axes[i];
        if (!axis->serial || axis_blocks(axis) == 1)
            continue;
        const char *at = w->start[i] = axis_variable(w, i);
        code_open(&w->code, "for (long %s = 0; %s < %" PRId64 "; %s += %" PRId64 ")", at, at,
                  axis->size, at, axis->block);
    }
}

// A constant, unless the last block is a smaller one.
static const char *block_size(Writer *w, const TileAxis *axis, const char *name,
                              const char *start) {
    if (axis->size % axis->block == 0)
        return FORMAT(w, "%" PRId64, axis->block);
    code_line(&w->code, "long %s = MIN(%" PRId64 ", %" PRId64 " - %s);", name, axis->block,
              axis->size, start);
    return name;
}

// Opens a loop over pieces of the block along its rows or columns, whose `extent` it narrows.
// Returns the loop's variable, or NULL if one piece covers the block.
static const char *open_pieces(Writer *w, const TileAxis *axis, int64_t piece,
                               const char **extent) {
    if (piece >= axis->block)
        return NULL;
    bool down = axis == row_axis(w->tiling);
    const char *at = down ? "r" : "c", *size = down ? "strip" : "width";
    code_open(&w->code, "for (long %s = 0; %s < %s; %s += %" PRId64 ")", at, at, *extent, at,
              piece);
    if (axis->size % piece == 0 && axis->block % piece == 0)
        size = FORMAT(w, "%" PRId64, piece);
    else
        code_line(&w->code, "long %s = MIN(%" PRId64 ", %s - %s);", size, piece, *extent, at);
    *extent = size;
    const char **start = &w->start[axis - w->tiling->axes];
    *start = *start ? FORMAT(w, "(%s + %s)", *start, at) : at;
    return at;
}

static void write_steps(Writer *w) {
    const Kernel *kernel = w->kernel;
    const Tiling *tiling = w->tiling;
    if (tiling->depth) {
        c_start_product(w, kernel->anchor);
        w->strip_col = open_pieces(w, col_axis(tiling), tiling->width, &w->cols);
        code_line(&w->code, "tile_product_columns(w, &product, %s);", w->strip_col ? "c" : "0");
    } else if (kernel->anchor) {
        c_write_anchor(w, kernel->anchor);
    }
    if (kernel->ops.count > 1)
        w->strip_row = open_pieces(w, row_axis(tiling), tiling->strip, &w->rows);
    if (tiling->depth)
        c_write_anchor(w, kernel->anchor);
    for (int s = kernel->anchor ? 1 : 0; s < kernel->ops.count; s++) {
        bool timed_apart = kernel->ops.items[s]->phase != kernel->phase;
        if (timed_apart)
            code_line(&w->code, "UPDATE_STARTS(%d);", kernel->number - w->low->prepared_count);
        c_write_step(w, s);
        if (timed_apart)
            code_line(&w->code, "UPDATE_ENDS(%d);", kernel->number - w->low->prepared_count);
    }
}

static void finish_partials(Writer *w) {
    bool waited = false;
    for (int s = 0; s < w->kernel->ops.count; s++) {
        if (!w->tiling->places[s].partial)
            continue;
        if (!waited)
            code_line(&w->code, "team_barrier(w);");
        waited = true;
        finish_partial(w, w->kernel->ops.items[s], w->tiling->places[s].partial);
    }
}

void c_write_kernel(Text *out, const CpuSchedule *cpu, const Kernel *kernel) {
    Writer w = {.code.out = out,
                .arena = cpu->arena,
                .cpu = cpu,
                .low = cpu->low,
                .kernel = kernel,
                .tiling = &cpu->tilings[kernel->number]};
    c_write_heading(&w.code, kernel);
    code_open(&w.code, "KERNEL(%s)", c_kernel_name(w.arena, kernel));
    write_declarations(&w);
    open_jobs(&w);
    locate_job(&w);
    open_serial_loops(&w);
    w.rows = block_size(&w, row_axis(w.tiling), "rows", "i");
    w.cols = block_size(&w, col_axis(w.tiling), "cols", "j");
    write_steps(&w);
    while (w.code.depth > 1)
        code_close(&w.code);
    finish_partials(&w);
    code_close(&w.code);
    text_put(out, "\n");
}
