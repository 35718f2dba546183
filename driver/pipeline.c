// The passes, in order.
#include <assert.h>

#include "codegen/lower/lowering.h"

typedef enum { SHOW_GRAPH, SHOW_VIEWS, SHOW_KERNELS } Show;

static bool keep_forward(Plan *plan, Diag *diag) {
    (void)plan, (void)diag;
    return true;
}

static bool run_autograd(Plan *plan, Diag *diag) {
    return ir_autograd(plan->graph, diag);
}

static bool run_optimizer(Plan *plan, Diag *diag) {
    return ir_optimizer(plan->graph, plan->lowering->options.adamw_forloop, diag);
}

#define PASS(name, statement)                  \
    static bool name(Plan *plan, Diag *diag) { \
        Lowering *low = plan->lowering;        \
        (void)diag;                            \
        statement;                             \
        return true;                           \
    }

PASS(run_prune, ir_prune(low->graph))
PASS(run_flops, plan->totals = ir_annotate(low->graph, low->options.float_bytes))
PASS(run_layout, lower_layout(low))
PASS(run_fuse, (lower_prepare(low), lower_tie(low), lower_fuse(low)))
PASS(run_ranges, lower_ranges(low, plan))

static const struct {
    const char *name;
    bool (*run)(Plan *plan, Diag *diag);
    Show show;
} passes[] = {
    {"forward", keep_forward, SHOW_GRAPH},    {"autograd", run_autograd, SHOW_GRAPH},
    {"optimizer", run_optimizer, SHOW_GRAPH}, {"prune", run_prune, SHOW_GRAPH},
    {"flops", run_flops, SHOW_GRAPH},         {"layout", run_layout, SHOW_VIEWS},
    {"fuse", run_fuse, SHOW_KERNELS},         {"ranges", run_ranges, SHOW_KERNELS},
};

int codegen_pass_count(void) {
    return COUNT_OF(passes);
}

const char *codegen_pass_name(int index) {
    return passes[index].name;
}

static bool run_passes(Graph *graph, const PlanOptions *options, int last, Plan *plan, Diag *diag) {
    Lowering *low = ARENA_NEW(graph->arena, Lowering, 1);
    low->graph = graph;
    low->options = *options;
    if (!options->float_bytes)
        low->options.float_bytes = sizeof(float);
    *plan = (Plan){.graph = graph, .lowering = low};
    for (int i = 0; i <= last; i++)
        if (!passes[i].run(plan, diag))
            return false;
    const char *fault = ir_verify(graph);
    return !fault ||
           diag_error(diag, "internal error after the %s pass: %s", passes[last].name, fault);
}

bool codegen_plan(Graph *graph, const PlanOptions *options, Plan *plan, Diag *diag) {
    if (!run_passes(graph, options, COUNT_OF(passes) - 1, plan, diag))
        return false;
    plan->memory = lower_memory(plan->lowering);
    return true;
}

bool codegen_print_ir(Text *out, Graph *graph, const PlanOptions *options, int stop_after,
                      Diag *diag) {
    Plan plan;
    assert(stop_after >= 0 && stop_after < COUNT_OF(passes));
    if (!run_passes(graph, options, stop_after, &plan, diag))
        return false;
    switch (passes[stop_after].show) {
    case SHOW_GRAPH: ir_print(out, graph); break;
    case SHOW_VIEWS: lowering_print_views(out, plan.lowering); break;
    case SHOW_KERNELS: lowering_print_kernels(out, plan.lowering, &plan); break;
    }
    return true;
}
