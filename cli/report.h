// The parts of a report that several commands share. docs/commands.md describes every key.
#ifndef STEPC_REPORT_H
#define STEPC_REPORT_H

#include "analysis/breakdown.h"
#include "analysis/kernel_list.h"
#include "cli/engine.h"
#include "cli/measure.h"
#include "cli/peak.h"
#include "cli/share.h"
#include "report/json.h"

enum { REPORT_SCHEMA = 1 };

// Where a step was timed. What is not known is NULL.
typedef struct {
    const char *device, *arch;
    bool compiled; // by stepc
} Venue;

// A new report that says which model it is about.
cJSON *report_create(const Model *model);

// What is known without running: parameters, FLOPs and bytes.
void report_counts(const Job *job, cJSON *report, const Compilation *compilation);

// All the rows, grouped and sorted as the options ask. Without a profile they have no times.
void report_breakdown(const Job *job, cJSON *report, const Plan *plan, const Profile *profile);

void report_kernels(const Job *job, cJSON *report, const KernelList *kernels);

// The kernels that take the most time beyond what their FLOPs need at the peak.
void report_losers(const Job *job, cJSON *report, const KernelList *kernels, const Peak *peak);

// How the step is spread over devices, and the memory of one.
void report_share(const Job *job, cJSON *report, const Share *share);

// The peak, and the roofline under it.
void report_peak(const Job *job, cJSON *report, const Share *share, const Peak *peak);

// A new object with a row of the device table.
cJSON *report_device(const Device *device);

// This machine and its measured ceilings.
void report_machine(const Job *job, cJSON *report, const Ceilings *ceilings);

// How the step was compiled.
void report_engine(const Job *job, cJSON *report, const Engine *engine);

// The method, the conditions and the samples.
void report_timing(cJSON *report, const Measurement *measurement);

// The peak must be in the report.
void report_waterfall(Arena *arena, cJSON *report, const Plan *plan,
                      const Measurement *measurement);

// The rates of a step that takes `seconds`. The counts, share and peak must be in the report.
void report_rates(cJSON *report, double seconds);

// The summary in the form of kernel benchmarks. The rates must be in the report.
void report_experiment(const Job *job, cJSON *report, const Model *model, Venue venue);

void report_warnings(const Job *job, cJSON *report);

// For the end of a command, as a device may fail even while it is given back. Deletes a report that
// it does not return.
cJSON *report_unless_failed(const Job *job, cJSON *report);

#endif
