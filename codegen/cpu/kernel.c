// One kernel's function: its variables, its loops over jobs and strips, and its shared reductions.
#include "codegen/cpu/writer.h"

static int64_t part_size(const CpuWriter *w, const Buffer *partial) {
    return partial->elements / tiling_copies(w->cpu, w->tiling);
}

const char *cpu_work_buffer(const CpuWriter *w, const Buffer *buffer, const char *name) {
    Variable variable = {.key = buffer,
                         .name = name,
                         .type = FORMAT(w, "%s *", c_type(buffer->node)),
                         .argument = FORMAT(w, "T(%s)", w->program->tensor_names[buffer->id]),
                         .is_result = true};
    return function_add(w->function, variable);
}

// The copies of a shared reduction's result, one for each thread or chunk.
static const char *all_parts(const CpuWriter *w, const Buffer *partial) {
    return cpu_work_buffer(w, partial, "parts");
}

static void start_copy(CpuWriter *w, const Buffer *copies, const char *all, const char *own,
                       const char *copy) {
    const Node *node = copies->node;
    int64_t size = part_size(w, copies);
    code_line(code_of(w), "%s *%s = %s + %s * %" PRId64 "L;", c_type(node), own, all, copy, size);
    code_line(code_of(w), "%s(1, %" PRId64 ", ROW(%s), SCALAR(NUMBER(%s, %s)));",
              cpu_primitive(w, "copy", node), size, own, c_type(node),
              node->attr.reduce.kind == REDUCE_SUM ? "0" : "-INF");
}

static void start_partial(CpuWriter *w, const OpPlace *place, const char *copy) {
    const char *own = cpu_own_part(w, place);
    start_copy(w, place->partial, all_parts(w, place->partial), own, copy);
    if (place->carry) {
        const char *carries = cpu_work_buffer(w, place->carry, "carries");
        start_copy(w, place->carry, carries, cpu_own_carry(w, place), copy);
    }
}

const char *cpu_own_carry(const CpuWriter *w, const OpPlace *place) {
    if (!place->partial)
        return cpu_work_buffer(w, place->carry, "carry");
    return function_add(w->function, (Variable){.key = &place->carry, .name = "carry"});
}

static void finish_partial(CpuWriter *w, const Buffer *partial) {
    const Node *node = partial->node;
    int64_t size = shape_size(&node->shape);
    int piece = (int)cpu_partial_piece(w->cpu, size);
    code_open(code_of(w), "FOR_MY_SHARE(job, %" PRId64 ")", divide_up(size, piece));
    code_line(code_of(w), "long j = job * %d;", piece);
    code_line(code_of(w),
              "%s(%d, MIN(%d, %" PRId64 " - j), ROW(%s + j), ROWS(%s + j, %" PRId64 "), 1);",
              cpu_primitive(w, node_name(node), node), tiling_copies(w->cpu, w->tiling), piece,
              size, cpu_origin(w, node), all_parts(w, partial), part_size(w, partial));
    code_close(code_of(w));
}

static void declare_starts(CpuWriter *w) {
    enum { IN_A_LINE = 12 };
    int64_t count = tiling_jobs(w->tiling) + 1;
    code_open(code_of(w), "static const long starts[] =");
    for (int64_t first = 0; first < count; first += IN_A_LINE) {
        Text line = {.arena = w->arena};
        for (int64_t job = first; job < smaller(first + IN_A_LINE, count); job++)
            text_printf(&line, " %" PRId64 ",", w->tiling->starts[job]);
        code_line(code_of(w), "%s", text_string(&line) + 1);
    }
    code_close_list(code_of(w));
}

static void write_declarations(CpuWriter *w) {
    const Kernel *kernel = w->kernel;
    if (w->tiling->solo && w->cpu->target.threads > 1)
        code_line(code_of(w), "if (w->id > 0) return; // too small to share");
    if (kernel->anchor && cpu_op(w->tiling->made_as).declare)
        cpu_op(w->tiling->made_as).declare(w, kernel->anchor);
    for (int op = 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        if (is_made_in_tile(w->low, node))
            code_line(code_of(w), "%s *%s = TILE(%" PRId64 ");", c_type(node),
                      c_local(w->function, node), w->tiling->places[op].scratch);
    }
    if (w->tiling->starts)
        declare_starts(w);
    if (w->tiling->holds_left)
        code_line(code_of(w), "const void *held = 0;");
}

static const char *axis_variable(const CpuWriter *w, int axis) {
    int from_end = w->tiling->axis_count - axis;
    if (w->tiling->is_part && axis == 0)
        return "split";
    return from_end == 1 ? "j" : from_end == 2 ? "i" : FORMAT(w, "o%d", axis);
}

static void open_jobs(CpuWriter *w) {
    const Tiling *tiling = w->tiling;
    int64_t jobs = tiling_jobs(tiling);
    const char *copy = !tiling->chunks ? "w->id" : tiling->chunks < jobs ? "chunk" : "job";
    if (tiling->chunks)
        code_open(code_of(w), "FOR_MY_CHUNKS(%s, %d)", copy, tiling->chunks);
    for (int op = 0; op < w->kernel->ops.count && !tiling->is_part; op++)
        if (tiling->places[op].partial)
            start_partial(w, &tiling->places[op], copy);
    if (tiling->chunks && tiling->chunks < jobs)
        code_open(code_of(w), "FOR_SHARE(job, %" PRId64 ", chunk, %d)", jobs, tiling->chunks);
    else if (!tiling->chunks && !tiling->solo)
        code_open(code_of(w), "FOR_MY_SHARE(job, %" PRId64 ")", jobs);
    else if (tiling->solo && jobs > 1)
        code_open(code_of(w), "for (long job = 0; job < %" PRId64 "; job++)", jobs);
}

// Takes the job's number apart into a place along each axis that the threads share.
static void locate_job(CpuWriter *w) {
    const Tiling *tiling = w->tiling;
    int64_t jobs = tiling_jobs(tiling), inside = jobs;
    for (int i = 0; i < tiling->axis_count; i++) {
        const TileAxis *axis = &tiling->axes[i];
        if (axis->serial || axis_blocks(axis) == 1)
            continue;
        bool outermost = inside == jobs;
        inside /= axis_blocks(axis);
        w->start[i] = axis_variable(w, i);
        code_line(code_of(w), "long %s = job%s%s%s;", w->start[i],
                  inside > 1 ? FORMAT(w, " / %" PRId64, inside) : "",
                  outermost ? "" : FORMAT(w, " %% %" PRId64, axis_blocks(axis)),
                  axis->block > 1 ? FORMAT(w, " * %" PRId64, axis->block) : "");
    }
}

// The same for `at`, which counts rows through all the outer axes.
static void locate_row(CpuWriter *w) {
    const Tiling *tiling = w->tiling;
    int64_t inside = shape_size(&w->kernel->domain) / col_axis(tiling)->size;
    for (int i = 0; i < tiling->axis_count - 1; i++) {
        inside /= tiling->axes[i].size;
        w->start[i] = axis_variable(w, i);
        code_line(code_of(w), "long %s = at%s%s;", w->start[i],
                  inside > 1 ? FORMAT(w, " / %" PRId64, inside) : "",
                  i ? FORMAT(w, " %% %" PRId64, tiling->axes[i].size) : "");
    }
}

// Such a job has the blocks from its start to the next one's.
static void open_blocks_of_job(CpuWriter *w) {
    const TileAxis *rows = row_axis(w->tiling);
    code_open(code_of(w), "for (long at = starts[job], rows; at < starts[job + 1]; at += rows)");
    locate_row(w);
    const char *left = FORMAT(w, "MIN(%" PRId64 " - i, starts[job + 1] - at)", rows->size);
    if (rows->block < rows->size)
        left = FORMAT(w, "MIN(%" PRId64 ", %s)", rows->block, left);
    code_line(code_of(w), "rows = %s;", left);
    w->rows = "rows";
}

static void open_serial_loops(CpuWriter *w) {
    for (int i = 0; i < w->tiling->axis_count; i++) {
        const TileAxis *axis = &w->tiling->axes[i];
        if (!axis->serial || axis_blocks(axis) == 1)
            continue;
        const char *at = w->start[i] = axis_variable(w, i);
        code_open(code_of(w), "for (long %s = 0; %s < %" PRId64 "; %s += %" PRId64 ")", at, at,
                  axis->size, at, axis->block);
    }
}

// A constant, unless the last block is a smaller one.
static const char *block_size(CpuWriter *w, const TileAxis *axis, const char *name,
                              const char *start) {
    if (axis->size % axis->block == 0)
        return FORMAT(w, "%" PRId64, axis->block);
    code_line(code_of(w), "long %s = MIN(%" PRId64 ", %" PRId64 " - %s);", name, axis->block,
              axis->size, start);
    return name;
}

// Opens a loop over pieces of the block along its rows or columns, whose `extent` it narrows.
// Returns the loop's variable, or NULL if one piece covers the block.
static const char *open_pieces(CpuWriter *w, const TileAxis *axis, int64_t piece,
                               const char **extent) {
    if (piece >= axis->block)
        return NULL;
    bool down = axis == row_axis(w->tiling);
    const char *at = down ? "r" : "c", *size = down ? "strip" : "width";
    code_open(code_of(w), "for (long %s = 0; %s < %s; %s += %" PRId64 ")", at, at, *extent, at,
              piece);
    if (axis->size % piece == 0 && axis->block % piece == 0 && !w->tiling->starts)
        size = FORMAT(w, "%" PRId64, piece);
    else
        code_line(code_of(w), "long %s = MIN(%" PRId64 ", %s - %s);", size, piece, *extent, at);
    *extent = size;
    const char **start = &w->start[axis - w->tiling->axes];
    *start = *start ? FORMAT(w, "(%s + %s)", *start, at) : at;
    return at;
}

static void write_prefetch(CpuWriter *w, const Node *node) {
    const char *tile = cpu_matrix(w, cpu_stored_operand(w, node));
    bool writes = kernel_writes(w->kernel, buffer_of(w->low, node));
    if (is_narrow(w->low, node))
        code_line(code_of(w), "tile_prefetch_narrow(w, %s, %s, %s, %d);", w->rows, w->cols, tile,
                  writes);
    else
        code_line(code_of(w), "tile_prefetch%s(w, %s, %s, %s);", writes ? "_to_write" : "", w->rows,
                  w->cols, tile);
}

static void write_anchor(CpuWriter *w) {
    for (int i = w->tiling->prefetched.count - 1; i >= 0; i--)
        write_prefetch(w, w->tiling->prefetched.items[i]);
    cpu_op(w->tiling->made_as).write(w, w->kernel->anchor);
}

// A product that is made in pieces completes each strip just before the epilogue takes it.
static void write_ops(CpuWriter *w) {
    const Kernel *kernel = w->kernel;
    const Tiling *tiling = w->tiling;
    if (tiling->depth) {
        cpu_start_product(w, kernel->anchor);
        w->strip_col = open_pieces(w, col_axis(tiling), tiling->width, &w->cols);
        code_line(code_of(w), "tile_product_columns(w, &product, %s);", w->strip_col ? "c" : "0");
    } else if (tiling->parts) {
        cpu_add_parts(w);
    } else if (kernel->anchor) {
        write_anchor(w);
    }
    if (has_epilogue(w->low, kernel))
        w->strip_row = open_pieces(w, row_axis(tiling), tiling->strip, &w->rows);
    if (tiling->depth)
        write_anchor(w);
    if (kernel->anchor)
        cpu_store_narrow(w, kernel->anchor);
    for (int op = kernel->anchor ? 1 : 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        w->place = &tiling->places[op];
        if (node->phase != kernel->phase)
            code_line(code_of(w), "UPDATE_STARTS();");
        w->widened = 0;
        cpu_op(node->op).write(w, node);
        cpu_store_narrow(w, node);
        if (node->phase != kernel->phase)
            code_line(code_of(w), "UPDATE_ENDS();");
    }
}

static void close_loops(CpuWriter *w) {
    while (code_of(w)->depth > 1)
        code_close(code_of(w));
}

static void write_jobs(CpuWriter w, const Tiling *tiling) {
    w.tiling = tiling;
    open_jobs(&w);
    if (tiling->starts) {
        open_blocks_of_job(&w);
    } else {
        locate_job(&w);
        open_serial_loops(&w);
        w.rows = block_size(&w, row_axis(tiling), "rows", "i");
    }
    w.cols = block_size(&w, col_axis(tiling), "cols", "j");
    (tiling->is_part ? write_anchor : write_ops)(&w);
    close_loops(&w);
}

// Every thread adds its own keys of each copy, in the order of the runs.
static void finish_heads(CpuWriter *w) {
    const Tiling *tiling = w->tiling;
    const Node *attention = w->kernel->anchor;
    cpu_declare_share(w, attention->inputs[1]->shape.dim[2], "w->id", w->cpu->target.threads);
    code_open(code_of(w), "for (long job = %d; job < %" PRId64 "; job += %d)", tiling->run_jobs,
              tiling_jobs(tiling), tiling->run_jobs);
    code_line(code_of(w), "long at = starts[job];");
    locate_row(w);
    code_open(code_of(w), "if (i && at < starts[job + 1])");
    cpu_add_head_copy(w, attention);
    close_loops(w);
}

static void finish_partials(CpuWriter *w) {
    bool copies_heads = w->tiling->starts && w->tiling->copies, waits = copies_heads;
    for (int op = 0; op < w->kernel->ops.count; op++)
        waits |= w->tiling->places[op].partial != NULL;
    if (waits)
        code_line(code_of(w), "team_barrier(w);");
    for (int op = 0; op < w->kernel->ops.count; op++)
        if (w->tiling->places[op].partial)
            finish_partial(w, w->tiling->places[op].partial);
    if (copies_heads)
        finish_heads(w);
}

void cpu_write_kernel(Function *function, const CProgram *program, const CpuSchedule *cpu,
                      const Kernel *kernel) {
    CpuWriter w = {.arena = cpu->arena,
                   .function = function,
                   .program = program,
                   .cpu = cpu,
                   .low = cpu->low,
                   .kernel = kernel,
                   .tiling = &cpu->tilings[kernel->number]};
    if (node_is_exchange(kernel->ops.items[0])) {
        cpu_op(kernel->anchor->op).write(&w, kernel->anchor);
        return;
    }
    write_declarations(&w);
    if (w.tiling->parts) {
        write_jobs(w, w.tiling->parts);
        code_line(code_of(&w), "team_barrier(w);");
    }
    write_jobs(w, w.tiling);
    finish_partials(&w);
}
