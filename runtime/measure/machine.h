// What this process may use of the machine that it runs on. In a container that is often far less
// than the machine has.
#ifndef STEPC_MACHINE_H
#define STEPC_MACHINE_H

#include "base/arena.h"

typedef struct {
    const char *cpu;       // "AMD EPYC 7B13", or the architecture if the processor has no name
    const char *system;    // "Linux 6.1.0 x86_64"
    int cores;             // within the affinity mask and the cgroup's quota
    long cache_bytes;      // one core's L2; 0 if unknown
    long last_cache_bytes; // the L3; 0 if unknown, even where that is because there is none
    long memory_bytes;     // within the cgroup's limit
} Machine;

Machine machine_probe(Arena *arena);

// Infinity where there is no limit.
typedef struct {
    double cores, memory_bytes;
} CgroupLimits;

// The tightest limits on this process's cgroup and its ancestors, in version 1 or 2. `root` is put
// before every path: "" reads the real /proc and /sys.
CgroupLimits machine_cgroup_limits(Arena *arena, const char *root);

// Who has used the cores that this process may run on. What the system does not tell is 0.
typedef struct {
    int cores;
    double seconds;   // of the clock; the rest are summed over the cores
    double others;    // by other processes
    double stolen;    // by the hypervisor
    double throttled; // by nobody, since a cgroup's quota was spent
} CpuUse;

// Running totals, of which only the differences mean anything. `root` is as above.
CpuUse machine_cpu_use(Arena *arena, const char *root);
CpuUse machine_cpu_use_between(CpuUse before, CpuUse after);

#endif
