#include "cli/peak.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool is_file(const char *name) {
    const char *extension = strrchr(name, '.');
    return strchr(name, '/') || (extension && strcasecmp(extension, ".json") == 0);
}

static const Device *read_own_device(Job *job, const char *path) {
    DeviceList devices;
    if (!devices_read(job->arena, path, &devices, job->diag))
        return NULL;
    if (devices.count == 1)
        return devices.items;
    diag_error(job->diag, "%s must describe one device, and it has %d", path, devices.count);
    return NULL;
}

// The devices that have `part` somewhere in a name.
static DeviceList candidates(Arena *arena, const DeviceList *devices, const char *part) {
    DeviceList found = {0};
    for (int i = 0; i < devices->count; i++) {
        const Device *device = &devices->items[i];
        if (strcasestr(device->id, part) || strcasestr(device_name(device), part))
            LIST_PUSH(arena, &found, *device);
    }
    return found;
}

static const char *nearest_name(Arena *arena, const DeviceList *devices, const char *name) {
    DeviceTexts names = {0};
    for (int i = 0; i < devices->count; i++) {
        LIST_PUSH(arena, &names, devices->items[i].id);
        LIST_PUSH(arena, &names, device_name(&devices->items[i]));
    }
    return diag_nearest(name, names.items, names.count);
}

static void refuse_name(Job *job, const DeviceList *devices, const char *name) {
    DeviceList found = candidates(job->arena, devices, name);
    if (found.count > 1) {
        diag_error(job->diag, "the device '%s' is ambiguous; it could be", name);
        for (int i = 0; i < found.count; i++)
            diag_note(job->diag, "%s (%s)", found.items[i].id, device_name(&found.items[i]));
        return;
    }
    diag_error(job->diag, "unknown device '%s'", name);
    const char *nearest = found.count ? found.items->id : nearest_name(job->arena, devices, name);
    if (nearest)
        diag_note(job->diag, "did you mean '%s'?", nearest);
    diag_note(job->diag, "'stepc devices' lists them, and --device FILE.json describes another");
}

// The table comes first, because a driver's name may have a slash in it.
const Device *peak_device(Job *job) {
    const char *name = job->options->device;
    DeviceList devices = devices_built_in(job->arena);
    const Device *device = devices_find(&devices, name);
    if (!device && is_file(name))
        return read_own_device(job, name);
    if (!device)
        refuse_name(job, &devices, name);
    return device;
}

static bool refuse_dtype(Job *job, const Device *device) {
    Text dtypes = {.arena = job->arena};
    for (int i = 0; i < device->peaks.count; i++)
        text_printf(&dtypes, "%s%s", i ? ", " : "", device->peaks.items[i].dtype);
    diag_error(job->diag, "%s has no %s peak", device->id, job->options->dtype);
    diag_note(job->diag, "it has %s; --dtype chooses", text_string(&dtypes));
    return false;
}

static bool take_device_peak(Job *job, Peak *peak) {
    const Options *options = job->options;
    const Device *device = peak->device;
    peak->gflops = device_tflops(device, options->dtype) * 1e3;
    if (isnan(peak->gflops))
        return refuse_dtype(job, device);
    peak->source =
        arena_printf(job->arena, "%s (%s, dense %s)", device->table, device->id, options->dtype);
    return true;
}

bool peak_given(Job *job, Peak *peak) {
    const Options *options = job->options;
    *peak = (Peak){.gflops = NAN, .bandwidth = NAN};
    if (options->device) {
        peak->device = peak_device(job);
        if (!peak->device)
            return false;
        peak->bandwidth = peak->device->bandwidth;
        if (peak->device->parts > 1)
            diag_inform(job->diag,
                        "one %s is a whole package, which its driver shows as %.0f devices",
                        peak->device->id, peak->device->parts);
    }
    if (options->peak_gflops > 0) {
        peak->gflops = options->peak_gflops;
        peak->source = "--peak-gflops";
    }
    return peak->source || !peak->device || take_device_peak(job, peak);
}

Peak peak_in_table(Job *job, const char *name) {
    DeviceList devices = devices_built_in(job->arena);
    Peak peak = {.gflops = NAN, .bandwidth = NAN, .device = devices_find(&devices, name)};
    if (peak.device)
        peak.bandwidth = peak.device->bandwidth;
    if (peak.device && !isnan(device_tflops(peak.device, job->options->dtype)))
        take_device_peak(job, &peak);
    return peak;
}

const Samples *peak_fastest_matmul(const Ceilings *ceilings) {
    if (ceilings->cublas.count > 0)
        return &ceilings->cublas;
    bool native = stats_greatest(ceilings->native) >= stats_greatest(ceilings->openblas);
    return native ? &ceilings->native : &ceilings->openblas;
}
