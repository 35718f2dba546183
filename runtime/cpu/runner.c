#include "runtime/cpu/runner.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/rounding.h"

struct Runner {
    const StepProgram *program;
    Team *team;
    char *memory; // all the regions, so that small ones share a huge page
    StepState state;
};

// Each region starts on a page of its own.
static size_t region_start(const StepProgram *program, int region) {
    size_t start = 0;
    for (int r = 0; r < region; r++)
        start += ((size_t)program->region_bytes[r] + 4095) / 4096 * 4096;
    return start;
}

// Then a thread that moved would leave its pages behind.
static int has_numa_nodes(void) {
    return access("/sys/devices/system/node/node1", F_OK) == 0;
}

Runner *runner_create(const StepProgram *program, unsigned long seed, void *blas) {
    Runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return NULL;
    runner->program = program;
    runner->state.seed = seed;
    runner->memory = pages_create(region_start(program, REGION_COUNT));
    for (int r = 0; runner->memory && r < REGION_COUNT; r++)
        runner->state.region[r] = runner->memory + region_start(program, r);
    if (runner->memory)
        runner->team = team_create(program->threads, (size_t)program->scratch_bytes);
    if (!runner->team) {
        int error = errno;
        runner_destroy(runner);
        errno = error;
        return NULL;
    }
    for (int id = 0; id < program->threads; id++)
        team_worker(runner->team, id)->blas = blas;
    if (has_numa_nodes())
        team_pin(runner->team);
    return runner;
}

void runner_destroy(Runner *runner) {
    if (!runner)
        return;
    team_destroy(runner->team);
    pages_destroy(runner->memory, region_start(runner->program, REGION_COUNT));
    free(runner);
}

Team *runner_team(Runner *runner) {
    return runner->team;
}

char *runner_region(const Runner *runner, Region region) {
    return runner->state.region[region];
}

void runner_use_inputs(Runner *runner, char *inputs) {
    runner->state.region[REGION_INPUT] = inputs;
}

enum { PATCH = 64 };

// Up to PATCH elements along one dimension: `step` bytes apart in memory, and `index_step` places
// apart in row-major order.
typedef struct {
    char *first;
    long step, index, index_step, count;
} Run;

static long index_in(Run run, long i) {
    return run.index + i * run.index_step;
}

// A job that visits every element of a tensor.
typedef struct Visit {
    const StepTensor *tensor;
    char *elements;
    void (*run)(const struct Visit *visit, Run run);
    char *data;
    unsigned long key;
} Visit;

static void visit_own(const Visit *visit, Run run) {
    const StepTensor *t = visit->tensor;
    for (long i = 0; i < run.count; i++) {
        char *element = run.first + i * run.step;
        long place = (element - visit->elements) / tensor_element_bytes(t) - t->held_start;
        if (!t->held || (place >= 0 && place < t->held))
            visit->run(visit, (Run){element, 0, tensor_whole_index(t, index_in(run, i)), 0, 1});
    }
}

// The last dimension, unless it is short, as a filter's taps are: then the longest but the first.
static int run_dimension(const StepTensor *t) {
    int along = t->rank - 1;
    for (int d = along - 1; d > 0 && t->shape[along] < PATCH; d--)
        if (t->shape[d] > t->shape[along])
            along = d;
    return along;
}

// Walks in square patches of runs, as one side of a transpose would otherwise miss the cache at
// every element.
static void visit_share(Worker *w, void *context) {
    const Visit *visit = context;
    const StepTensor *t = visit->tensor;
    int along = run_dimension(t);
    long cols = t->rank ? t->shape[along] : 1, rows = tensor_size(t) / cols, inner = 1;
    long step = t->rank ? t->stride[along] * tensor_stored_bytes(t) : 0;
    for (int d = along + 1; d < t->rank; d++)
        inner *= t->shape[d];
    void (*run)(const Visit *, Run) = t->parts || t->held ? visit_own : visit->run;
    for (long top = (long)w->id * PATCH; top < rows; top += (long)w->count * PATCH) {
        long height = smaller(rows - top, PATCH), indices[PATCH];
        char *starts[PATCH];
        for (long i = 0; i < height; i++) {
            indices[i] = (top + i) / inner * cols * inner + (top + i) % inner;
            starts[i] = visit->elements + tensor_element_offset(t, indices[i]);
        }
        for (long left = 0; left < cols; left += PATCH)
            for (long i = 0; i < height; i++)
                run(visit, (Run){starts[i] + left * step, step, indices[i] + left * inner, inner,
                                 smaller(cols - left, PATCH)});
    }
}

static int is_large(const StepTensor *tensor) {
    return tensor_size(tensor) >= 1 << 16;
}

static void visit_all(Runner *runner, Visit visit) {
    if (!visit.elements)
        visit.elements = runner->state.region[visit.tensor->region] + visit.tensor->offset;
    if (is_large(visit.tensor))
        team_run(runner->team, visit_share, &visit);
    else
        visit_share(&(Worker){.count = 1}, &visit);
}

static void touch_share(Worker *w, void *context) {
    const Visit *visit = context;
    pages_touch_share(w, visit->elements, (size_t)tensor_span_bytes(visit->tensor));
}

// A kernel's runs of jobs follow the order of memory, which a visit does not. What gets no value
// here, such as the arena and new moments, is first touched by the step itself.
static void place_pages(Runner *runner, const StepTensor *tensor) {
    Visit visit = {.tensor = tensor,
                   .elements = runner->state.region[tensor->region] + tensor->offset};
    if (tensor->region == REGION_STORED && !tensor->held && is_large(tensor))
        team_run(runner->team, touch_share, &visit);
}

static void store_run(const StepTensor *tensor, Run run, const char *values, long apart) {
    const StepTensor t = *tensor; // or its fields would be read again after every store
    if (tensor_stored_bytes(&t) == sizeof(float))
        for (long i = 0; i < run.count; i++)
            memcpy(run.first + i * run.step, values + i * apart, sizeof(float));
    else
        for (long i = 0; i < run.count; i++)
            tensor_store(&t, run.first + i * run.step, values + i * apart);
}

static void write_run(const Visit *visit, Run run) {
    long bytes = tensor_element_bytes(visit->tensor);
    store_run(visit->tensor, run, visit->data + run.index * bytes, run.index_step * bytes);
}

static void read_run(const Visit *visit, Run run) {
    const StepTensor t = *visit->tensor;
    long bytes = tensor_element_bytes(&t);
    char *values = visit->data;
    for (long i = 0; i < run.count; i++)
        tensor_load(&t, run.first + i * run.step, values + index_in(run, i) * bytes);
}

// Most weights are normal. Short loops of a known length become vector code whose turns overlap.
static void draw_normal_run(const Visit *visit, Run run) {
    const StepTensor *t = visit->tensor;
    unsigned long bits[PATCH];
    float values[PATCH];
    for (long i = 0; i < PATCH; i++)
        bits[i] = random_bits(visit->key, (unsigned long)index_in(run, i));
    for (long i = 0; i < PATCH; i++)
        values[i] = (float)t->b * normal_radius(bits[i]);
    for (long i = 0; i < PATCH; i++)
        values[i] = (float)t->a + values[i] * normal_cosine(bits[i]);
    store_run(t, run, (const char *)values, sizeof(float));
}

static void fill_run(const Visit *visit, Run run) {
    const StepTensor t = *visit->tensor;
    if (t.fill == FILL_NORMAL && dtype_is_float(t.dtype) && run.count > PATCH / 8 &&
        !tensor_is_zero_row(&t, run.index))
        draw_normal_run(visit, run);
    else
        for (long i = 0; i < run.count; i++)
            tensor_fill_element(&t, visit->key, run.first + i * run.step, index_in(run, i));
}

void runner_fill(Runner *runner, const StepTensor *tensor) {
    unsigned long key = tensor_key(tensor, runner->state.seed);
    if (tensor->fill == FILL_NONE)
        return;
    place_pages(runner, tensor);
    visit_all(runner, (Visit){.tensor = tensor, .run = fill_run, .key = key});
}

void runner_fill_all(Runner *runner) {
    for (int i = 0; i < runner->program->tensor_count; i++)
        runner_fill(runner, &runner->program->tensors[i]);
}

void runner_write(Runner *runner, const StepTensor *tensor, const void *data) {
    place_pages(runner, tensor);
    visit_all(runner, (Visit){.tensor = tensor, .run = write_run, .data = (char *)data});
}

void runner_read(Runner *runner, const StepTensor *tensor, void *data) {
    visit_all(runner, (Visit){.tensor = tensor, .run = read_run, .data = data});
}

void runner_read_from(Runner *runner, const StepTensor *tensor, char *elements, void *data) {
    visit_all(runner,
              (Visit){.tensor = tensor, .elements = elements, .run = read_run, .data = data});
}

static void prepare_job(Worker *w, void *context) {
    const Runner *runner = context;
    runner->program->prepare(w, &runner->state);
}

void runner_prepare(Runner *runner) {
    team_run(runner->team, prepare_job, runner);
}

static void step_job(Worker *w, void *context) {
    const Runner *runner = context;
    w->flops = 0;
    runner->program->step(w, &runner->state);
}

void runner_resume(Runner *runner, long steps) {
    runner->state.step = steps;
}

long runner_steps(const Runner *runner) {
    return runner->state.step;
}

void runner_step(Runner *runner) {
    StepState *state = &runner->state;
    state->correction[2] = (float)scheduled_factor(runner->program->schedule, state->step);
    state->step++;
    for (int i = 0; i < 2; i++)
        state->correction[i] =
            (float)(1 / (1 - pow(runner->program->beta[i], (double)state->step)));
    team_run(runner->team, step_job, runner);
}

void runner_start_range(Worker *w) {
    if (w->mark)
        *w->mark = (Mark){.start = clock_nanoseconds()};
}

void runner_end_range(Worker *w) {
    if (w->mark)
        w->mark++->end = clock_nanoseconds();
}

void runner_profile_step(Runner *runner, Mark *marks) {
    const StepProgram *program = runner->program;
    for (int id = 0; id < program->threads; id++)
        team_worker(runner->team, id)->mark = marks + (long)id * program->kernel_count;
    runner_step(runner);
    for (int id = 0; id < program->threads; id++)
        team_worker(runner->team, id)->mark = NULL;
}

long runner_executed_flops(Runner *runner) {
    long flops = 0;
    for (int id = 0; id < team_size(runner->team); id++)
        flops += team_worker(runner->team, id)->flops;
    return flops;
}

const Fault *runner_fault(Runner *runner) {
    for (int id = 0; id < team_size(runner->team); id++)
        if (team_worker(runner->team, id)->fault.place)
            return &team_worker(runner->team, id)->fault;
    return NULL;
}
