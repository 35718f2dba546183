// The parts of a report that several commands share. docs/commands.md describes every key.
#ifndef STEPC_REPORT_H
#define STEPC_REPORT_H

#include "cli/breakdown.h"
#include "cli/engine.h"
#include "cli/json.h"

typedef struct {
    double gflops;
    const char *source;
} Peak;

// A new report that says which model it is about.
cJSON *report_create(const Model *model);

// What is known without running: parameters, FLOPs, bytes and memory.
void report_counts(const Job *job, cJSON *report, const Compilation *compilation);

// All the rows, grouped and sorted as the options ask. Without a profile they have no times.
void report_breakdown(const Job *job, cJSON *report, const Plan *plan, const Profile *profile);

// The peak that the user gave, if any; otherwise NaN from no source.
Peak report_given_peak(const Job *job);
void report_peak(cJSON *report, Peak peak);

// How the step was compiled.
void report_engine(const Job *job, cJSON *report, const Engine *engine);

// The rates of a step that takes `seconds`. The counts and the peak must be in the report.
void report_rates(cJSON *report, double seconds);

// The summary in the form of kernel benchmarks. The rates must be in the report.
void report_experiment(const Job *job, cJSON *report, const Engine *engine);

void report_warnings(const Job *job, cJSON *report);

#endif
