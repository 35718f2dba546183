// The C file around the kernels: the step that calls them, the table of tensors, and the runtime.
#include <inttypes.h>

#include "codegen/c_writer.h"

// No machine has this much, and below it no offset or job count overflows.
#define MAX_BYTES ((Count)1 << 52)

static bool plan_for_cpu(CpuPlan *cpu, const Plan *plan, const CpuTarget *target, Diag *diag) {
    Lowering *low = plan->lowering;
    *cpu = (CpuPlan){.arena = low->graph->arena, .low = low, .target = *target};
    Count bytes = 0;
    for (int i = 0; i < low->buffers.count; i++)
        bytes += buffer_bytes(low->buffers.items[i], sizeof(float));
    if (bytes > MAX_BYTES)
        return diag_error(diag,
                          "the model is too large to compile: its tensors hold %s bytes; "
                          "`stepc count` can still count it",
                          count_text(cpu->arena, bytes));
    cpu->tilings = ARENA_NEW(cpu->arena, Tiling, low->kernels.count);
    for (int k = 0; k < low->kernels.count; k++) {
        cpu->tilings[k] = cpu_tile(cpu, low->kernels.items[k]);
        if (cpu->tilings[k].scratch_bytes > cpu->scratch_bytes)
            cpu->scratch_bytes = cpu->tilings[k].scratch_bytes;
    }
    cpu_place_buffers(cpu);
    cpu_place_barriers(cpu);
    return true;
}

static void write_rule(Code *code, const Graph *graph) {
    const Optimizer *o = &graph->optimizer;
    Arena *arena = graph->arena;
    code_line(code,
              "MAYBE_UNUSED static const UpdateRule rule = {.lr = %s, .weight_decay = %s, "
              ".beta1 = %s, .beta2 = %s, .eps = %s, .momentum = %s};\n",
              c_double(arena, o->lr), c_double(arena, o->weight_decay), c_double(arena, o->beta[0]),
              c_double(arena, o->beta[1]), c_double(arena, o->eps), c_double(arena, o->momentum));
}

static void write_sequence(Code *code, const CpuPlan *cpu, const Plan *plan, bool prepared) {
    const Lowering *low = cpu->low;
    int first = prepared ? 0 : low->prepared_count;
    int end = prepared ? low->prepared_count : low->kernels.count;
    code_open(code, "KERNEL(%s)", prepared ? "prepare" : "step");
    for (int k = first; k < end; k++) {
        const Kernel *kernel = low->kernels.items[k];
        const Tiling *tiling = &cpu->tilings[k];
        const char *name = c_kernel_name(cpu->arena, kernel);
        bool solo = tiling->solo && cpu->target.threads > 1;
        if (!prepared && (k == first || kernel->phase != low->kernels.items[k - 1]->phase))
            code_line(code, "// %s", phase_name(kernel->phase));
        if (tiling->barrier)
            code_line(code, "team_barrier(w);");
        if (prepared) {
            code_line(code, "%s%s(w, s);", solo ? "if (w->id == 0) " : "", name);
            continue;
        }
        const Range *range = &plan->ranges.items[k - first];
        const char *scope = range->origin ? c_comment(cpu->arena, range->origin->scope) : "";
        code_line(code, "%s(%d, %s); // %s%s%s", solo ? "RUN_ALONE" : "RUN", k - first, name, scope,
                  *scope ? ": " : "", c_comment(cpu->arena, range->name));
    }
    code_close(code);
    text_put(code->out, "\n");
}

static void write_values(Code *code, const Node *node) {
    Arena *arena = code->out->arena;
    const void *values = node->attr.leaf->init.values;
    bool integers = node->dtype == DTYPE_INT;
    code_open(code, "static const %s values_%d[] =", integers ? "long" : "double", node->id);
    for (int64_t i = 0; i < shape_size(&node->shape); i++)
        code_line(code, "%s,",
                  integers ? c_long(arena, ((const int64_t *)values)[i])
                           : c_double(arena, ((const double *)values)[i]));
    code->depth--;
    code_line(code, "};\n");
}

static const char *fill_fields(Arena *arena, const Node *node) {
    static const char *const fills[] = {"CONSTANT", "NORMAL", "UNIFORM", "INDEX", "VALUES"};
    const Init *init = &node->attr.leaf->init;
    Text text = {.arena = arena};
    text_printf(&text, ", .fill = FILL_%s", fills[init->kind]);
    if (init->kind == INIT_VALUES)
        text_printf(&text, ", .values = values_%d", node->id);
    else if (init->kind == INIT_INDEX)
        text_printf(&text, ", .bound = %" PRId64, init->bound);
    else
        text_printf(&text, ", .a = %s, .b = %s", c_double(arena, init->a),
                    c_double(arena, init->b));
    if (node->attr.leaf->is_adapter)
        text_put(&text, ", .is_adapter = 1");
    if (init->has_zero_row)
        text_printf(&text, ", .zero_row = %" PRId64, init->zero_row + 1);
    return text_string(&text);
}

static const char *array_field(Arena *arena, const int64_t *items, int count) {
    Text text = {.arena = arena};
    for (int d = 0; d < count; d++)
        text_printf(&text, "%s%" PRId64, d ? ", " : "", items[d]);
    return count ? text_string(&text) : "0";
}

static void write_view(Code *code, const char *name, const char *role, const Node *node,
                       const View *view, int first_dim) {
    static const char *const regions[] = {
        [STORAGE_STORED] = "STORED", [STORAGE_INPUT] = "INPUT", [STORAGE_ARENA] = "ARENA"};
    Arena *arena = code->out->arena;
    bool integers = node->dtype == DTYPE_INT;
    int rank = node->shape.rank - first_dim;
    code_line(code,
              "{.name = %s, .role = ROLE_%s%s, .region = REGION_%s, .offset = %" PRId64
              ", .rank = %d, .shape = {%s}, .stride = {%s}%s},",
              c_string(arena, name ? name : ""), role, integers ? ", .is_integer = 1" : "",
              regions[view->buffer->storage],
              view->buffer->offset + view->offset * (integers ? 8 : 4), rank,
              array_field(arena, node->shape.dim + first_dim, rank),
              array_field(arena, view->stride + first_dim, rank),
              node->op == OP_LEAF ? fill_fields(arena, node) : "");
}

static void write_tensor(Code *code, const CpuPlan *cpu, const char *name, const char *role,
                         const Node *node) {
    write_view(code, name, role, node, &value_of(cpu->low, node)->view, 0);
}

// A leaf or its gradient. A stack of experts is a tensor for each.
static void write_parts(Code *code, const CpuPlan *cpu, const Leaf *leaf, const char *role,
                        const Node *node) {
    View view = value_of(cpu->low, node)->view;
    if (!leaf->active_parts)
        write_view(code, leaf->name, role, node, &view, 0);
    for (int64_t e = 0; leaf->active_parts && e < node->shape.dim[0]; e++) {
        write_view(code, leaf_part_name(cpu->arena, leaf, e), role, node, &view, 1);
        view.offset += view.stride[0];
    }
}

static void write_tensors(Code *code, const CpuPlan *cpu) {
    static const char *const roles[] = {[LEAF_INPUT] = "INPUT",
                                        [LEAF_PARAMETER] = "PARAMETER",
                                        [LEAF_BUFFER] = "BUFFER",
                                        [LEAF_LITERAL] = "LITERAL"};
    const Graph *graph = cpu->low->graph;
    for (int i = 0; i < graph->leaves.count; i++)
        if (graph->leaves.items[i]->attr.leaf->init.kind == INIT_VALUES)
            write_values(code, graph->leaves.items[i]);
    code_open(code, "static const StepTensor tensors[] =");
    for (int i = 0; i < graph->leaves.count; i++) {
        const Leaf *leaf = graph->leaves.items[i]->attr.leaf;
        if (leaf->kind != LEAF_MOMENT)
            write_parts(code, cpu, leaf, roles[leaf->kind], graph->leaves.items[i]);
        if (leaf->gradient && cpu->low->options.keep_gradients)
            write_parts(code, cpu, leaf, "GRADIENT", leaf->gradient);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        write_tensor(code, cpu, graph->outputs.items[i].name, "OUTPUT",
                     graph->outputs.items[i].node);
    if (graph->loss)
        write_tensor(code, cpu, "loss", "LOSS", graph->loss);
    code->depth--;
    code_line(code, "};\n");
}

static void write_summary(Code *code, const CpuPlan *cpu, const Plan *plan) {
    const double *beta = plan->graph->optimizer.beta;
    code_open(code, "const StepProgram step_program =");
    code_line(code, ".threads = %d, .kernel_count = %d, .uses_blas = %d,", cpu->target.threads,
              plan->ranges.count, cpu->target.openblas);
    code_line(code,
              ".region_bytes = {%" PRId64 ", %" PRId64 ", %" PRId64 "}, .scratch_bytes = %" PRId64
              ",",
              cpu->bytes[STORAGE_STORED], cpu->bytes[STORAGE_INPUT], cpu->bytes[STORAGE_ARENA],
              cpu->scratch_bytes);
    code_line(code, ".beta = {%s, %s},", c_double(cpu->arena, beta[0]),
              c_double(cpu->arena, beta[1]));
    code_line(code, ".tensors = tensors, .tensor_count = sizeof tensors / sizeof tensors[0],");
    code_line(code, ".prepare = prepare, .step = step,");
    code->depth--;
    code_line(code, "};\n");
}

static bool write_step(Paster *paster, const Plan *plan, const CpuTarget *target, Diag *diag) {
    CpuPlan cpu;
    if (!plan_for_cpu(&cpu, plan, target, diag))
        return false;
    Code code = {.out = paster->out};
    c_paste(paster, "codegen/templates/prelude.h");
    code_line(&code, "// ---- The model ----\n");
    if (plan->graph->training)
        write_rule(&code, plan->graph);
    for (int k = 0; k < cpu.low->kernels.count; k++)
        c_write_kernel(code.out, &cpu, cpu.low->kernels.items[k]);
    write_sequence(&code, &cpu, plan, true);
    write_sequence(&code, &cpu, plan, false);
    write_tensors(&code, &cpu);
    write_summary(&code, &cpu, plan);
    return true;
}

bool codegen_write_step(Text *out, const Plan *plan, const CpuTarget *target, Diag *diag) {
    return write_step(&(Paster){.out = out}, plan, target, diag);
}

bool codegen_write_program(Text *out, const Plan *plan, const CpuTarget *target, uint64_t seed,
                           Diag *diag) {
    Paster paster = {.out = out};
    text_printf(out,
                "// One step of a neural network, written by stepc. To build and run it:\n//\n"
                "//     cc -O2 -march=native step.c -lm -pthread%s && ./a.out [STEPS]\n//\n",
                target->openblas ? " -lopenblas" : "");
    c_paste(&paster, "codegen/templates/heading.h");
    text_printf(out, "#define SEED %" PRIu64 "UL\n", seed);
    if (target->openblas)
        text_put(out, "#define USE_OPENBLAS\n");
    text_put(out, "\n");
    if (!write_step(&paster, plan, target, diag))
        return false;
    text_put(out, "// ---- The runtime, which is the same for every model ----\n\n");
    c_paste(&paster, "runtime/tile/primitives.h");
    if (target->openblas)
        c_paste(&paster, "runtime/blas_matmul.c");
    c_paste(&paster, "runtime/team.c");
    c_paste(&paster, "runtime/runner.c");
    c_paste(&paster, "codegen/templates/main.c");
    return true;
}
