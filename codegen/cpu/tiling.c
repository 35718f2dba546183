// Cuts each kernel into jobs, and finds room for the values that exist only as tiles.
#include "codegen/cpu/schedule.h"

enum {
    STRIP_ELEMENTS = 2048, // several such tiles fit in L1
    MOST_STRIPS = 256,     // of a block that may be in scratch memory
    STRIDED_COLUMNS = 64,  // of a tile that is also walked the other way
};

typedef LIST(View) ViewList;

// Every view that the kernel's epilogue walks with the domain.
static ViewList walked_views(const CpuSchedule *cpu, const Kernel *kernel) {
    ViewList views = {0};
    for (int op = kernel->anchor ? 1 : 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        LIST_PUSH(cpu->arena, &views, view_in(cpu->low, kernel, node));
        if (node_reads_positions(node))
            LIST_PUSH(cpu->arena, &views, view_of_positions(node));
        for (int i = 0; node_is_fusible(node) && i < node->input_count; i++)
            LIST_PUSH(cpu->arena, &views, view_in(cpu->low, kernel, node->inputs[i]));
    }
    return views;
}

static bool can_merge(const ViewList *views, const Shape *domain, int outer, int inner) {
    for (int i = 0; i < views->count; i++)
        if (views->items[i].stride[outer] != views->items[i].stride[inner] * domain->dim[inner])
            return false;
    return true;
}

static TileAxis axis_of(const Kernel *kernel, DimSet dims) {
    TileAxis axis = {
        .dims = dims, .inner = -1, .size = dims_size(&kernel->domain, dims), .block = 1};
    for (int i = 0; i < kernel->domain.rank; i++) {
        int d = kernel->order.dim[i];
        if (dims >> d & 1 && kernel->domain.dim[d] > 1)
            axis.inner = d;
    }
    return axis;
}

static bool is_transposed_by(const ViewList *views, const TileAxis *rows, const TileAxis *cols) {
    for (int i = 0; i < views->count; i++)
        if (axis_stride(cols, &views->items[i]) > 1 && axis_stride(rows, &views->items[i]) == 1)
            return true;
    return false;
}

// The rows are the axis along which an operand lies that the columns would walk with a stride. And
// a short axis beside short columns would make tiny tiles, so a longer one takes its place.
static void choose_rows(TileAxis *axes, int count, const ViewList *views) {
    TileAxis *rows = &axes[count - 2], *cols = rows + 1;
    for (int i = count - 3; i >= 0; i--) {
        TileAxis *other = &axes[i];
        bool is_tiny = rows->size < LINE_ELEMENTS && rows->size * cols->size < STRIP_ELEMENTS / 4;
        if (is_tiny ? other->size >= 4 * rows->size
                    : other->size >= LINE_ELEMENTS && is_transposed_by(views, other, cols) &&
                          !is_transposed_by(views, rows, cols)) {
            TileAxis better = *other;
            *other = *rows;
            *rows = better;
        }
    }
}

static void find_axes(Tiling *tiling, const ViewList *views) {
    const Kernel *kernel = tiling->kernel;
    const Shape *domain = &kernel->domain;
    DimSet matrix = kernel->anchor ? kernel->rows | kernel->cols : 0;
    TileAxis found[MAX_RANK];
    int count = 0;
    for (int i = 0; i < domain->rank; i++) {
        int d = kernel->order.dim[i];
        if (domain->dim[d] == 1 || matrix >> d & 1)
            continue;
        TileAxis axis = axis_of(kernel, 1U << d);
        if (!kernel->anchor && count && can_merge(views, domain, found[count - 1].inner, d)) {
            axis.dims |= found[--count].dims;
            axis.size *= found[count].size;
        }
        found[count++] = axis;
    }
    for (int i = count; !kernel->anchor && i < 2; i++)
        tiling->axes[tiling->axis_count++] = axis_of(kernel, 0);
    for (int i = 0; i < count; i++)
        tiling->axes[tiling->axis_count++] = found[i];
    if (kernel->anchor) {
        tiling->axes[tiling->axis_count++] = axis_of(kernel, kernel->rows);
        tiling->axes[tiling->axis_count++] = axis_of(kernel, kernel->cols);
    } else {
        choose_rows(tiling->axes, tiling->axis_count, views);
    }
}

int64_t tiling_jobs(const Tiling *tiling) {
    if (tiling->starts)
        return (int64_t)tiling->runs * tiling->run_jobs;
    int64_t jobs = 1;
    for (int i = 0; i < tiling->axis_count; i++)
        if (!tiling->axes[i].serial)
            jobs *= axis_blocks(&tiling->axes[i]);
    return jobs;
}

int64_t cpu_strip_rows(int64_t cols) {
    return cols < STRIP_ELEMENTS ? STRIP_ELEMENTS / cols : 1;
}

// Blocks of at most `limit`, in whole units, whose number is a multiple of `ways` if it can be.
static void cut(TileAxis *axis, int64_t limit, int64_t unit, int ways) {
    int64_t parts = round_up(divide_up(axis->size, limit), ways);
    axis->block = smaller(round_up(divide_up(axis->size, parts), unit), axis->size);
}

// A block has about `tallness` strips.
static void block_by_strips(const CpuSchedule *cpu, Tiling *tiling, bool whole_rows, int tallness) {
    TileAxis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    ViewList views = walked_views(cpu, tiling->kernel);
    int ways = tiling->axis_count == 2 ? tiling_threads(cpu, tiling) : 1;
    int64_t widest = STRIP_ELEMENTS;
    for (int i = 0; i < views.count; i++)
        if (axis_stride(cols, &views.items[i]) > 1 && rows->size > 1)
            widest = STRIDED_COLUMNS;
    if (whole_rows)
        cols->block = cols->size;
    else
        cut(cols, widest, LINE_ELEMENTS, rows->size == 1 ? ways : 1);
    cut(rows, cpu_strip_rows(cols->block) * tallness, 1, ways);
}

void cpu_block_tiles(const CpuSchedule *cpu, Tiling *tiling) {
    block_by_strips(cpu, tiling, false, 1);
}

void cpu_block_rows(const CpuSchedule *cpu, Tiling *tiling) {
    block_by_strips(cpu, tiling, true, 1);
}

void cpu_block_tall(const CpuSchedule *cpu, Tiling *tiling) {
    block_by_strips(cpu, tiling, false, 8);
}

// Each block looks through all the ids, so there are no more blocks than a row's additions pay for.
void cpu_block_scatter(const CpuSchedule *cpu, Tiling *tiling) {
    if (cpu_split_scatter(cpu, tiling))
        return;
    const Node *scatter = tiling->kernel->anchor;
    int64_t work = shape_size(&scatter->shape) + shape_size(&scatter->inputs[0]->shape);
    int64_t blocks = larger(work / shape_size(&scatter->inputs[1]->shape) / 16, 1);
    int64_t strips =
        divide_up(row_axis(tiling)->size * col_axis(tiling)->size, blocks * STRIP_ELEMENTS);
    block_by_strips(cpu, tiling, false, (int)smaller(larger(strips, 8), MOST_STRIPS));
}

static int last_reader_of(const Kernel *kernel, int read) {
    for (int op = kernel->ops.count - 1; op > read; op--)
        for (int i = 0; i < kernel->ops.items[op]->input_count; i++)
            if (kernel->ops.items[op]->inputs[i] == kernel->ops.items[read])
                return op;
    return read;
}

// A tile takes over the memory of a like one that is no longer needed, its own operand included.
static void place_tiles(CpuSchedule *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    int *needed_until = ARENA_NEW(cpu->arena, int, kernel->ops.count); // 0 if not a free tile
    for (int op = 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        if (!is_made_in_tile(cpu->low, node))
            continue;
        bool per_row = kernel_op_is_per_row(kernel, node);
        int old = 0;
        for (; old < op; old++) {
            const Node *other = kernel->ops.items[old];
            if (needed_until[old] && needed_until[old] <= op && other->dtype == node->dtype &&
                kernel_op_is_per_row(kernel, other) == per_row)
                break;
        }
        tiling->places[op].scratch = old < op ? tiling->places[old].scratch : tiling->scratch_bytes;
        needed_until[old] = 0;
        needed_until[op] = node == kernel->anchor ? 0 : last_reader_of(kernel, op);
        if (old < op)
            continue;
        int64_t elements = node == kernel->anchor && tiling->block_row
                               ? row_axis(tiling)->block * tiling->block_row
                               : tiling->strip * (per_row ? 1 : tiling->tile_row);
        tiling->scratch_bytes +=
            (int64_t)count_bytes((Count)round_up(elements, LINE_ELEMENTS), node->dtype);
    }
}

static void place_widened(const CpuSchedule *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    int most = 0;
    for (int op = 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        int count = 0;
        for (int i = 0; node_is_fusible(node) && i < node->input_count; i++)
            count += is_narrow(cpu->low, node->inputs[i]);
        most = count > most ? count : most;
    }
    tiling->widened = tiling->scratch_bytes;
    tiling->scratch_bytes += most * strip_bytes(tiling);
}

static int64_t padded_row(int64_t cols) {
    return cols < LINE_ELEMENTS ? cols : round_up(cols, LINE_ELEMENTS);
}

void cpu_size_strips(Tiling *tiling) {
    const Node *anchor = tiling->kernel->anchor;
    int64_t rows = row_axis(tiling)->block, cols = col_axis(tiling)->block;
    if (!tiling->depth) {
        tiling->width = cols;
        tiling->strip = anchor ? cpu_strip_rows(cols) : rows;
        tiling->block_row = padded_row(cols);
    } else if (tiling->depth < cpu_depth(anchor)) {
        tiling->block_row = (divide_up(cols, LINE_ELEMENTS) | 1) * LINE_ELEMENTS;
    }
    tiling->strip = smaller(tiling->strip, rows);
    tiling->tile_row = padded_row(tiling->width);
}

static Tiling tile_kernel(CpuSchedule *cpu, const Kernel *kernel) {
    Tiling tiling = {.kernel = kernel, .places = ARENA_NEW(cpu->arena, OpPlace, kernel->ops.count)};
    tiling.made_as = cpu_made_as(cpu->low, kernel->ops.items[0]);
    tiling.solo = node_is_exchange(kernel->ops.items[0]);
    if (tiling.solo)
        return tiling;
    ViewList views = walked_views(cpu, kernel);
    find_axes(&tiling, &views);
    cpu_start_sharing(cpu, &tiling);
    if (kernel->anchor)
        cpu_op(tiling.made_as).block(cpu, &tiling);
    else
        block_by_strips(cpu, &tiling, kernel->cols != 0, 1);
    cpu_size_strips(&tiling);
    cpu_finish_sharing(cpu, &tiling);
    place_tiles(cpu, &tiling);
    place_widened(cpu, &tiling);
    return tiling;
}

bool cpu_schedule(CpuSchedule *cpu, const Plan *plan, const CpuTarget *target, Diag *diag) {
    const Lowering *low = plan->lowering;
    *cpu = (CpuSchedule){.arena = low->graph->arena, .low = low, .target = *target};
    cpu->counted_bytes = plan->memory.parameters + plan->memory.activations;
    if (!placement_start(&cpu->placement, low, diag))
        return false;
    cpu->tilings = ARENA_NEW(cpu->arena, Tiling, low->kernels.count);
    for (int k = 0; k < low->kernels.count; k++) {
        cpu->tilings[k] = tile_kernel(cpu, low->kernels.items[k]);
        if (cpu->tilings[k].scratch_bytes > cpu->scratch_bytes)
            cpu->scratch_bytes = cpu->tilings[k].scratch_bytes;
    }
    placement_finish(&cpu->placement, low);
    cpu_place_barriers(cpu);
    return true;
}
