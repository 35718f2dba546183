// stepc devices: the table's published figures, and what this machine is measured to do.
#include "cli/commands.h"
#include "cli/report.h"
#include "runtime/measure/sampler.h"

static cJSON *start_report(const Device *devices, int count) {
    cJSON *report = cJSON_CreateObject();
    json_add_number(report, "schema", REPORT_SCHEMA);
    cJSON *rows = cJSON_AddArrayToObject(report, "devices");
    for (int i = 0; i < count; i++)
        cJSON_AddItemToArray(rows, report_device(&devices[i]));
    return report;
}

static cJSON *report_one(Job *job) {
    const Device *device = peak_device(job);
    return device ? start_report(device, 1) : NULL;
}

static cJSON *report_all(Job *job) {
    int threads = compile_threads(job);
    Ceilings ceilings = {.side = job->options->measure.ceiling_side};
    if (!sampler_measure_machine(job->arena, &job->machine, threads, &ceilings, job->diag))
        return NULL;
    DeviceList devices = devices_built_in(job->arena);
    cJSON *report = start_report(devices.items, devices.count);
    report_machine(job, report, &ceilings);
    json_add_number(report, "threads", threads);
    json_add_number(report, "bandwidth_bytes_per_s", ceilings.bandwidth);
    return report;
}

cJSON *command_devices(Job *job) {
    cJSON *report = job->options->device ? report_one(job) : report_all(job);
    if (report)
        report_warnings(job, report);
    return report;
}
