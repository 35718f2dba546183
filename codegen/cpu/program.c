// The C file around the kernels: the step that calls them, and the runtime.
#include <inttypes.h>

#include "codegen/cpu/writer.h"

const TargetRules cpu_rules = {0};

static bool plan_for_cpu(CpuSchedule *cpu, const Plan *plan, const CpuTarget *target, Diag *diag) {
    Lowering *low = plan->lowering;
    *cpu = (CpuSchedule){.arena = low->graph->arena, .low = low, .target = *target};
    if (!place_check_size(low, diag))
        return false;
    cpu->tilings = ARENA_NEW(cpu->arena, Tiling, low->kernels.count);
    for (int k = 0; k < low->kernels.count; k++) {
        cpu->tilings[k] = cpu_tile(cpu, low->kernels.items[k]);
        if (cpu->tilings[k].scratch_bytes > cpu->scratch_bytes)
            cpu->scratch_bytes = cpu->tilings[k].scratch_bytes;
    }
    place_buffers(low, &cpu->placement);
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

static void write_sequence(Code *code, const CpuSchedule *cpu, const Plan *plan, bool prepared) {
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

static bool write_step(Paster *paster, const Plan *plan, const CpuTarget *target, Diag *diag) {
    CpuSchedule cpu;
    if (!plan_for_cpu(&cpu, plan, target, diag))
        return false;
    Code code = {.out = paster->out};
    c_paste(paster, "runtime/cpu/prelude.h");
    code_line(&code, "// ---- The model ----\n");
    if (plan->graph->training)
        write_rule(&code, plan->graph);
    for (int k = 0; k < cpu.low->kernels.count; k++)
        c_write_kernel(code.out, &cpu, cpu.low->kernels.items[k]);
    write_sequence(&code, &cpu, plan, true);
    write_sequence(&code, &cpu, plan, false);
    c_write_tensors(&code, cpu.low);
    c_open_step_program(&code, plan, &cpu.placement, target->threads, target->openblas,
                        cpu.scratch_bytes);
    code_line(&code, ".prepare = prepare, .step = step,");
    code.depth--;
    code_line(&code, "};\n");
    return true;
}

bool cpu_write_step(Text *out, const Plan *plan, const CpuTarget *target, Diag *diag) {
    return write_step(&(Paster){.out = out}, plan, target, diag);
}

bool cpu_write_program(Text *out, const Plan *plan, const CpuTarget *target, uint64_t seed,
                       Diag *diag) {
    Paster paster = {.out = out};
    text_printf(out,
                "// One step of a neural network, written by stepc. To build and run it:\n//\n"
                "//     cc -O2 -march=native step.c -lm -pthread%s && ./a.out [STEPS]\n//\n",
                target->openblas ? " -lopenblas" : "");
    c_paste(&paster, "runtime/cpu/heading.h");
    text_printf(out, "#define SEED %" PRIu64 "UL\n", seed);
    if (target->openblas)
        text_put(out, "#define USE_OPENBLAS\n");
    text_put(out, "\n");
    if (!write_step(&paster, plan, target, diag))
        return false;
    text_put(out, "// ---- The runtime, which is the same for every model ----\n\n");
    c_paste(&paster, "runtime/tile/primitives.h");
    if (target->openblas)
        c_paste(&paster, "runtime/cpu/blas_matmul.c");
    c_paste(&paster, "runtime/cpu/team.c");
    c_paste(&paster, "runtime/cpu/runner.c");
    c_paste(&paster, "runtime/cpu/main.c");
    return true;
}
