#include "tests/cuda/double/device.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 256, MAX_ALLOCATIONS = 256 };

// cuda_test.py knows these. A memset is so slow that a flush on the clock cannot be overlooked.
static const long nanoseconds[] = {[WORK_KERNEL] = 3000, [WORK_MEMSET] = 1000000, [WORK_EVENT] = 0};
static const long LAUNCH_GAP = 1000;

const char *device_text(const char *name, const char *otherwise) {
    char variable[64];
    snprintf(variable, sizeof variable, "CUDA_DOUBLE_%s", name);
    const char *value = getenv(variable);
    return value ? value : otherwise;
}

long device_number(const char *name, long otherwise) {
    const char *text = device_text(name, NULL);
    return text ? strtol(text, NULL, 10) : otherwise;
}

bool device_is_idle(void) {
    return device_number("IDLE", 0);
}

void device_log(const char *format, ...) {
    static FILE *log;
    if (!log && device_text("LOG", NULL))
        log = fopen(device_text("LOG", NULL), "ae");
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fputc('\n', log);
}

bool device_fails(const char *call) {
    static long calls;
    device_log("call %s", call);
    return strcmp(call, device_text("FAIL", "")) == 0 && ++calls > device_number("FAIL_AFTER", 0);
}

int device_refuse(int status, const char *call, const char *condition) {
    fprintf(stderr, "test double: %s requires %s\n", call, condition);
    return status;
}

typedef struct {
    char *start, *pages;
    size_t bytes, page_bytes;
} Allocation;

static Allocation allocations[MAX_ALLOCATIONS];
static int allocation_count;

size_t device_total_bytes(void) {
    return (size_t)device_number("MEMORY", 16L << 30);
}

size_t device_free_bytes(void) {
    size_t bytes = device_total_bytes();
    for (int i = 0; i < allocation_count; i++)
        bytes -= allocations[i].bytes;
    return bytes;
}

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

void *device_allocate(size_t bytes) {
    if (bytes > device_free_bytes() || allocation_count == MAX_ALLOCATIONS)
        return NULL;
    size_t page = (size_t)getpagesize(), usable = round_up(bytes, page);
    char *pages = mmap(NULL, usable + page, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    mprotect(pages + usable, page, PROT_NONE);
    if (!device_is_idle())
        memset(pages, 0xff, usable);
    char *start = pages + usable - round_up(bytes, ALIGNMENT);
    allocations[allocation_count++] = (Allocation){start, pages, bytes, usable + page};
    return start;
}

bool device_release(void *memory) {
    for (int i = 0; i < allocation_count; i++) {
        if (allocations[i].start != memory)
            continue;
        munmap(allocations[i].pages, allocations[i].page_bytes);
        allocations[i] = allocations[--allocation_count];
        return true;
    }
    return false;
}

bool device_holds(const void *start, size_t bytes) {
    for (int i = 0; i < allocation_count; i++) {
        size_t offset = (size_t)start - (size_t)allocations[i].start;
        if (offset <= allocations[i].bytes && bytes <= allocations[i].bytes - offset)
            return true;
    }
    return false;
}

Work work_create(WorkKind kind, void (*run)(const void *), const void *arguments, size_t bytes) {
    Work work = {.kind = kind, .run = run};
    assert(bytes <= sizeof work.arguments);
    memcpy(work.arguments, arguments, bytes);
    return work;
}

static void append(WorkList *list, Work work) {
    bool is_full = (list->count & (list->count - 1)) == 0;
    if (is_full) {
        Work *items = realloc(list->items, (2 * (size_t)list->count + 1) * sizeof work);
        assert(items);
        list->items = items;
    }
    list->items[list->count++] = work;
}

Stream device_stream;
Observer device_observer;
static long now = 1000000;

long device_clock(void) {
    return now;
}

bool stream_exists(const Stream *stream) {
    return stream == &device_stream && stream->exists;
}

bool stream_outside_capture(void) {
    if (device_stream.capture == CAPTURE_OFF)
        return true;
    device_stream.capture = CAPTURE_BROKEN;
    return false;
}

static unsigned next_correlation(void) {
    static unsigned correlation;
    correlation++;
    if (device_observer.submitted)
        device_observer.submitted(correlation);
    return correlation;
}

void stream_submit(Work work) {
    work.correlation = next_correlation();
    bool is_captured = device_stream.capture != CAPTURE_OFF;
    append(is_captured ? &device_stream.captured : &device_stream.waiting, work);
}

// The next of the numbers in CUDA_DOUBLE_DELAYS, or 0 when they have run out.
static long next_delay(void) {
    static const char *rest;
    char *end;
    long delay = strtol(rest ? rest : device_text("DELAYS", ""), &end, 10);
    rest = end;
    return delay;
}

void stream_replay(const WorkList *graph) {
    unsigned correlation = next_correlation();
    for (int i = 0; i < graph->count; i++) {
        Work work = graph->items[i];
        work.correlation = correlation;
        work.delay = i == 0 ? next_delay() : 0;
        append(&device_stream.waiting, work);
    }
}

static void execute(Work *work) {
    work->start = now + work->delay + (work->kind == WORK_EVENT ? 0 : LAUNCH_GAP);
    work->end = now = work->start + nanoseconds[work->kind];
    work->run(work->arguments);
    if (device_observer.finished)
        device_observer.finished(work);
}

void stream_finish(void) {
    WorkList *waiting = &device_stream.waiting;
    for (int i = 0; i < waiting->count; i++)
        execute(&waiting->items[i]);
    free(waiting->items);
    *waiting = (WorkList){0};
}
