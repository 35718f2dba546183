// Cgroup limits and throttling, read from the made-up /proc and /sys trees in cgroups/.
#include <math.h>

#include "runtime/measure/machine.h"
#include "tests/support/check.h"

static void check_limits(Arena *arena, const char *root, double cores, double memory_bytes) {
    CgroupLimits limits = machine_cgroup_limits(arena, root);
    CHECK_THAT(limits.cores == cores, "%s allows %g cores", root, limits.cores);
    CHECK_THAT(limits.memory_bytes == memory_bytes, "%s allows %g bytes", root,
               limits.memory_bytes);
}

int main(void) {
    Arena *arena = arena_create();
    check_limits(arena, "measure/cgroups/v2", 2.5,
                 1000000); // an ancestor has the tighter memory limit
    check_limits(arena, "measure/cgroups/v1", 4,
                 2000000); // only the container's own group is mounted
    check_limits(arena, "measure/cgroups/absent", INFINITY, INFINITY);
    CHECK(machine_cpu_use(arena, "measure/cgroups/v2").throttled == 1.5);
    CHECK(machine_cpu_use(arena, "measure/cgroups/v1").throttled == 0.25);
    CHECK(machine_cpu_use(arena, "measure/cgroups/absent").throttled == 0);
    arena_destroy(arena);
    return check_summary();
}
