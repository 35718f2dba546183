// Finds the device that a user names, or says what was probably meant.
#include "analysis/devices.h"

#include <string.h>
#include <strings.h>

static bool is_file(const char *name) {
    const char *extension = strrchr(name, '.');
    return strchr(name, '/') || (extension && strcasecmp(extension, ".json") == 0);
}

static const Device *read_own_device(Arena *arena, const char *path, Diag *diag) {
    DeviceList devices;
    if (!devices_read(arena, path, &devices, diag))
        return NULL;
    if (devices.count == 1)
        return devices.items;
    diag_error(diag, "%s must describe one device, and it has %d", path, devices.count);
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
    Strings names = {0};
    for (int i = 0; i < devices->count; i++) {
        LIST_PUSH(arena, &names, devices->items[i].id);
        LIST_PUSH(arena, &names, device_name(&devices->items[i]));
    }
    return diag_nearest(name, names.items, names.count);
}

static void refuse_name(Arena *arena, const DeviceList *devices, const char *name, Diag *diag) {
    DeviceList found = candidates(arena, devices, name);
    if (found.count > 1) {
        diag_error(diag, "the device '%s' is ambiguous; it could be", name);
        for (int i = 0; i < found.count; i++)
            diag_note(diag, "%s (%s)", found.items[i].id, device_name(&found.items[i]));
        return;
    }
    diag_error(diag, "unknown device '%s'", name);
    const char *nearest = found.count ? found.items->id : nearest_name(arena, devices, name);
    if (nearest)
        diag_note(diag, "did you mean '%s'?", nearest);
    diag_note(diag, "'stepc devices' lists them, and --device FILE.json describes another");
}

// The table comes first, because a driver's name may have a slash in it.
const Device *devices_choose(Arena *arena, const char *name, Diag *diag) {
    DeviceList devices = devices_built_in(arena);
    const Device *device = devices_find(&devices, name);
    if (!device && is_file(name))
        return read_own_device(arena, name, diag);
    if (!device)
        refuse_name(arena, &devices, name, diag);
    return device;
}
