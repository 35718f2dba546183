#include "runtime/measure/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_READ = 4096, CACHE_INDEXES = 8 };

typedef void GroupVisitor(Arena *arena, const char *folder, void *context);

// The beginning of a file, or "" if it cannot be read.
static char *read_start(Arena *arena, const char *folder, const char *name) {
    char start[LONGEST_READ];
    size_t length = 0;
    FILE *file = fopen(arena_printf(arena, "%s/%s", folder, name), "r");
    if (file) {
        length = fread(start, 1, sizeof start, file);
        fclose(file);
    }
    return arena_string(arena, start, length);
}

// No limit is written as "max", as -1, or by leaving the file out.
static double limit_of(const char *text) {
    double limit = strtod(text, NULL);
    return limit > 0 ? limit : INFINITY;
}

static double cores_of(const char *quota, const char *period) {
    double length = strtod(period, NULL);
    return length > 0 ? limit_of(quota) / length : INFINITY;
}

static void apply_group(Arena *arena, const char *folder, void *context) {
    CgroupLimits *limits = context;
    const char *both = read_start(arena, folder, "cpu.max");
    double cores_v2 = cores_of(both, both + strcspn(both, " "));
    double cores_v1 = cores_of(read_start(arena, folder, "cpu.cfs_quota_us"),
                               read_start(arena, folder, "cpu.cfs_period_us"));
    double memory_v2 = limit_of(read_start(arena, folder, "memory.max"));
    double memory_v1 = limit_of(read_start(arena, folder, "memory.limit_in_bytes"));
    limits->cores = fmin(limits->cores, fmin(cores_v1, cores_v2));
    limits->memory_bytes = fmin(limits->memory_bytes, fmin(memory_v1, memory_v2));
}

// `line` is "ID:CONTROLLERS:PATH". Version 2 names no controllers and is mounted at the top.
static void visit_hierarchy(Arena *arena, const char *root, char *line, GroupVisitor *visit,
                            void *context) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    for (char *end = line ? line + strlen(line) : NULL; end; end = strrchr(line, '/')) {
        *end = '\0';
        visit(arena, arena_printf(arena, "%s/sys/fs/cgroup/%s%s", root, controllers, line),
              context);
    }
}

// This process's groups and all their ancestors.
static void visit_groups(Arena *arena, const char *root, GroupVisitor *visit, void *context) {
    for (char *lines = read_start(arena, root, "proc/self/cgroup"); lines;)
        visit_hierarchy(arena, root, strsep(&lines, "\n"), visit, context);
}

CgroupLimits machine_cgroup_limits(Arena *arena, const char *root) {
    CgroupLimits limits = {INFINITY, INFINITY};
    visit_groups(arena, root, apply_group, &limits);
    return limits;
}

static long schedulable_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static long cache_bytes(Arena *arena, int level, int sysconf_name) {
    for (int i = 0; i < CACHE_INDEXES; i++) {
        const char *cache = arena_printf(arena, "/sys/devices/system/cpu/cpu0/cache/index%d", i);
        if (strtol(read_start(arena, cache, "level"), NULL, 10) == level)
            return strtol(read_start(arena, cache, "size"), NULL, 10) * 1024; // "512K"
    }
    long bytes = sysconf(sysconf_name);
    return bytes > 0 ? bytes : 0;
}

static const char *cpu_name(Arena *arena, const char *architecture) {
    const char *line = strstr(read_start(arena, "/proc", "cpuinfo"), "model name");
    const char *name = line ? line + strcspn(line, ":") : "";
    name += strspn(name, ": ");
    size_t length = strcspn(name, "\n");
    while (length > 0 && name[length - 1] == ' ')
        length--;
    return length ? arena_string(arena, name, length) : arena_printf(arena, "%s", architecture);
}

Machine machine_probe(Arena *arena) {
    struct utsname system = {0};
    uname(&system);
    CgroupLimits limits = machine_cgroup_limits(arena, "");
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (Machine){
        .cpu = cpu_name(arena, system.machine),
        .system = arena_printf(arena, "%s %s %s", system.sysname, system.release, system.machine),
        // Rounded down: a throttled thread would hold up all the others at every barrier.
        .cores = (int)fmax(1, fmin((double)schedulable_cores(), limits.cores)),
        .cache_bytes = cache_bytes(arena, 2, _SC_LEVEL2_CACHE_SIZE),
        .last_cache_bytes = cache_bytes(arena, 3, _SC_LEVEL3_CACHE_SIZE),
        .memory_bytes = (long)fmin(installed, limits.memory_bytes),
    };
}

// The number after `key`, or 0.
static double value_of(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : 0;
}

// Version 2 counts microseconds, and version 1 nanoseconds.
static void add_throttling(Arena *arena, const char *folder, void *context) {
    CpuUse *use = context;
    const char *stat = read_start(arena, folder, "cpu.stat");
    use->throttled +=
        value_of(stat, "throttled_usec ") / 1e6 + value_of(stat, "throttled_time ") / 1e9;
}

// `line` is "cpuN user nice system idle iowait irq softirq steal ...", in ticks.
static void add_core(const char *line, const cpu_set_t *allowed, CpuUse *use) {
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, FIELDS };
    if (strncmp(line, "cpu", 3) != 0 || line[3] == ' ')
        return;
    char *rest = NULL;
    if (!CPU_ISSET(strtoul(line + 3, &rest, 10), allowed))
        return;
    double seconds[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        seconds[i] = strtod(rest, &rest) / (double)sysconf(_SC_CLK_TCK);
    use->others +=
        seconds[USER] + seconds[NICE] + seconds[SYSTEM] + seconds[IRQ] + seconds[SOFTIRQ];
    use->stolen += seconds[STEAL];
}

static void add_cores(const char *path, CpuUse *use) {
    cpu_set_t allowed;
    FILE *file = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? fopen(path, "r") : NULL;
    if (!file)
        return;
    char line[LONGEST_READ];
    while (fgets(line, sizeof line, file))
        add_core(line, &allowed, use);
    fclose(file);
}

static double seconds_of(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

CpuUse machine_cpu_use(Arena *arena, const char *root) {
    CpuUse use = {.cores = (int)schedulable_cores(), .seconds = seconds_of(CLOCK_MONOTONIC)};
    add_cores(arena_printf(arena, "%s/proc/stat", root), &use);
    use.others -= seconds_of(CLOCK_PROCESS_CPUTIME_ID);
    visit_groups(arena, root, add_throttling, &use);
    return use;
}

CpuUse machine_cpu_use_between(CpuUse before, CpuUse after) {
    return (CpuUse){.cores = after.cores,
                    .seconds = after.seconds - before.seconds,
                    .others = fmax(0, after.others - before.others),
                    .stolen = after.stolen - before.stolen,
                    .throttled = after.throttled - before.throttled};
}
