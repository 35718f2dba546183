#include "analysis/peak.h"

#include <math.h>

// It has no source if the device lacks that precision.
static Peak peak_of_device(Arena *arena, const Device *device, Precision precision) {
    Peak peak = {.gflops = device_tflops(device, precision) * 1e3,
                 .bandwidth = device->bandwidth,
                 .device = device};
    if (!isnan(peak.gflops))
        peak.source = arena_printf(arena, "%s (%s, dense %s)", device->table, device->id,
                                   precision_names[precision]);
    return peak;
}

static bool refuse_precision(Arena *arena, const Device *device, Precision precision, Diag *diag) {
    Strings dtypes = {0};
    for (int i = 0; i < device->peaks.count; i++)
        LIST_PUSH(arena, &dtypes, device->peaks.items[i].dtype);
    diag_error(diag, "%s has no %s peak", device->id, precision_names[precision]);
    diag_note(diag, "it has %s; --dtype chooses", text_join(arena, dtypes, ", "));
    return false;
}

bool peak_given(Arena *arena, PeakOptions options, Precision precision, Peak *peak, Diag *diag) {
    *peak = (Peak){.gflops = NAN, .bandwidth = NAN};
    if (options.device) {
        const Device *device = devices_choose(arena, options.device, diag);
        if (!device)
            return false;
        if (device->parts > 1)
            diag_inform(diag, "one %s is a whole package, which its driver shows as %.0f devices",
                        device->id, device->parts);
        *peak = peak_of_device(arena, device, precision);
    }
    if (options.gflops > 0) {
        peak->gflops = options.gflops;
        peak->source = "--peak-gflops";
    }
    return peak->source || !peak->device || refuse_precision(arena, peak->device, precision, diag);
}

const Samples *peak_fastest_matmul(const Ceilings *ceilings) {
    if (ceilings->cublas.count > 0)
        return &ceilings->cublas;
    bool native = stats_greatest(ceilings->native) >= stats_greatest(ceilings->openblas);
    return native ? &ceilings->native : &ceilings->openblas;
}

double peak_matmul_ceiling(const Ceilings *ceilings) {
    return stats_greatest(*peak_fastest_matmul(ceilings));
}

static const char *fastest_path(Arena *arena, const Ceilings *ceilings, Precision precision) {
    const Samples *fastest = peak_fastest_matmul(ceilings);
    if (fastest == &ceilings->cublas)
        return arena_printf(arena, "cuBLAS %s", precision_names[precision]);
    if (fastest == &ceilings->openblas)
        return arena_printf(arena, "OpenBLAS %s", ceilings->blas_kernel);
    return arena_printf(arena, "native %s", ceilings->isa);
}

static Peak peak_of_processor(Arena *arena, Precision precision, const Setup *setup,
                              const Ceilings *ceilings) {
    DeviceList table = setup->code.target == TARGET_CPU ? (DeviceList){0} : devices_built_in(arena);
    const Device *device = devices_find(&table, setup->processor.name);
    Peak peak = device ? peak_of_device(arena, device, precision)
                       : (Peak){.bandwidth = ceilings->bandwidth};
    if (peak.source)
        return peak;
    peak.gflops = peak_matmul_ceiling(ceilings);
    peak.source = arena_printf(arena, "matmul ceiling (%s, n = %ld)",
                               fastest_path(arena, ceilings, precision), ceilings->side);
    peak.measured = true;
    return peak;
}

Peak peak_of_run(Arena *arena, Peak given, Precision precision, const Setup *setup,
                 const Ceilings *ceilings) {
    Peak own = peak_of_processor(arena, precision, setup, ceilings);
    if (isnan(given.bandwidth))
        given.bandwidth = own.bandwidth;
    return given.source ? given : own;
}
