// Accelerators as their data sheets describe them. devices.json is the built-in table, and a user's
// own file has the same form.
#ifndef STEPC_DEVICES_H
#define STEPC_DEVICES_H

#include "base/diag.h"

typedef LIST(const char *) DeviceTexts;

// Dense: without 2:4 sparsity.
typedef struct {
    const char *dtype;
    double tflops;
} DevicePeak;

// What is not known is NaN or NULL.
typedef struct {
    const char *id;
    DeviceTexts driver_names;
    const char *arch; // "sm_90"
    LIST(DevicePeak) peaks;
    double bandwidth;    // of its memory, in bytes a second
    double memory_bytes; // as the driver reports them, else the nominal size
    double l2_bytes;
    double parts; // the figures are those of a package that the driver shows as this many devices
    const char *notes;
    DeviceTexts sources;
    const char *table; // where it was read: "the device table", or a file's path
} Device;

typedef LIST(Device) DeviceList;

// The file holds one device, or a list of them.
bool devices_read(Arena *arena, const char *path, DeviceList *devices, Diag *diag);

DeviceList devices_built_in(Arena *arena);

// By its id or the whole name that its driver reports, in any case. NULL if there is none. A part
// of a name never matches, since an A10 is no A100.
const Device *devices_find(const DeviceList *devices, const char *name);

// The first of its driver's names, else its id.
const char *device_name(const Device *device);

// NaN if it lacks that type.
double device_tflops(const Device *device, const char *dtype);

#endif
