// What this process may use of the machine that it runs on. In a container that is often far less
// than the machine has.
#pragma once

#include "base/measurement.h"

Machine machine_probe(Arena *arena);

// Infinity where there is no limit.
typedef struct {
    double cores, memory_bytes;
} CgroupLimits;

// The tightest limits on this process's cgroup and its ancestors, in version 1 or 2. `root` is put
// before every path: "" reads the real /proc and /sys.
CgroupLimits machine_cgroup_limits(Arena *arena, const char *root);

// Running totals, of which only the differences mean anything. `root` is as above.
CpuUse machine_cpu_use(Arena *arena, const char *root);
CpuUse machine_cpu_use_between(CpuUse before, CpuUse after);
