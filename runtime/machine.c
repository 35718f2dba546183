#include "runtime/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { LONGEST_READ = 4096, CACHE_INDEXES = 8 };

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

static void apply_group(Arena *arena, const char *folder, CgroupLimits *limits) {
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
static void apply_hierarchy(Arena *arena, const char *root, char *line, CgroupLimits *limits) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    for (char *end = line ? line + strlen(line) : NULL; end; end = strrchr(line, '/')) {
        *end = '\0';
        apply_group(arena, arena_printf(arena, "%s/sys/fs/cgroup/%s%s", root, controllers, line),
                    limits);
    }
}

CgroupLimits machine_cgroup_limits(Arena *arena, const char *root) {
    CgroupLimits limits = {INFINITY, INFINITY};
    for (char *lines = read_start(arena, root, "proc/self/cgroup"); lines;)
        apply_hierarchy(arena, root, strsep(&lines, "\n"), &limits);
    return limits;
}

static long schedulable_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static long level2_bytes(Arena *arena) {
    for (int i = 0; i < CACHE_INDEXES; i++) {
        const char *cache = arena_printf(arena, "/sys/devices/system/cpu/cpu0/cache/index%d", i);
        if (strtol(read_start(arena, cache, "level"), NULL, 10) == 2)
            return strtol(read_start(arena, cache, "size"), NULL, 10) * 1024; // "512K"
    }
    long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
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
        .cache_bytes = level2_bytes(arena),
        .memory_bytes = (long)fmin(installed, limits.memory_bytes),
    };
}
