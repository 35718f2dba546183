#include "driver/pipeline.h"

#include <assert.h>

#include "codegen/lower/lowering.h"

typedef enum { SHOW_GRAPH, SHOW_VIEWS, SHOW_KERNELS } Show;

typedef struct {
    const PlanOptions *options;
    Plan *plan;
    Diag *diag;
} Pipeline;

#define PASS(name, statement)             \
    static void name(const Pipeline *p) { \
        statement;                        \
    }

PASS(keep_forward, (void)p)
PASS(run_autograd, ir_autograd(p->plan->graph, p->diag))
PASS(run_optimizer, ir_optimizer(p->plan->graph, p->options->adamw_forloop, p->diag))
PASS(run_prune, ir_prune(p->plan->graph))
PASS(run_dtypes, ir_assign_dtypes(p->plan->graph, p->options->dtype))
PASS(run_flops, p->plan->totals = ir_annotate(p->plan->graph))
PASS(run_layout, lower_layout(p->plan->lowering))
PASS(run_fuse, (lower_prepare(p->plan->lowering), lower_tie(p->plan->lowering),
                lower_fuse(p->plan->lowering)))
PASS(run_ranges, lower_ranges(p->plan->lowering, p->plan))

static const struct {
    const char *name;
    void (*run)(const Pipeline *p);
    Show show;
} passes[] = {
    {"forward", keep_forward, SHOW_GRAPH},    {"autograd", run_autograd, SHOW_GRAPH},
    {"optimizer", run_optimizer, SHOW_GRAPH}, {"prune", run_prune, SHOW_GRAPH},
    {"dtypes", run_dtypes, SHOW_GRAPH},       {"flops", run_flops, SHOW_GRAPH},
    {"layout", run_layout, SHOW_VIEWS},       {"fuse", run_fuse, SHOW_KERNELS},
    {"ranges", run_ranges, SHOW_KERNELS},
};

int pipeline_pass_count(void) {
    return COUNT_OF(passes);
}

const char *pipeline_pass_name(int index) {
    return passes[index].name;
}

static bool run_passes(Graph *graph, const PlanOptions *options, int last, Plan *plan, Diag *diag) {
    Lowering *low = ARENA_NEW(graph->arena, Lowering, 1);
    low->graph = graph;
    low->options.for_cuda = options->rules->for_cuda;
    low->options.no_fuse = options->no_fuse;
    low->options.keep_gradients = options->keep_gradients;
    *plan = (Plan){.graph = graph, .lowering = low};
    for (int i = 0; i <= last && !diag->failed; i++) {
        passes[i].run(&(Pipeline){options, plan, diag});
        const char *fault =
            !diag->failed && (options->verify_each || i == last) ? ir_verify(graph) : NULL;
        if (fault)
            diag_error(diag, "internal error after the %s pass: %s", passes[i].name, fault);
    }
    return !diag->failed;
}

bool pipeline_plan(Graph *graph, const PlanOptions *options, Plan *plan, Diag *diag) {
    if (!run_passes(graph, options, COUNT_OF(passes) - 1, plan, diag))
        return false;
    plan->memory = lower_memory(plan->lowering);
    return true;
}

bool pipeline_print_ir(Text *out, Graph *graph, const PlanOptions *options, int stop_after,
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
