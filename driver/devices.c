// The device table's published figures, and what this machine is measured to do.
#include "driver/driver.h"
#include "runtime/measure/machine.h"
#include "runtime/measure/sampler.h"

bool driver_devices(Arena *arena, const char *name, long threads, long ceiling_side,
                    DeviceFigures *figures, Diag *diag) {
    *figures = (DeviceFigures){.ceilings.side = ceiling_side};
    if (name) {
        const Device *device = devices_choose(arena, name, diag);
        if (device)
            LIST_PUSH(arena, &figures->devices, *device);
        return device != NULL;
    }
    figures->devices = devices_built_in(arena);
    figures->machine = machine_probe(arena);
    figures->threads = threads ? (int)threads : figures->machine.cores;
    return sampler_measure_machine(arena, &figures->machine, figures->threads, &figures->ceilings,
                                   diag);
}
