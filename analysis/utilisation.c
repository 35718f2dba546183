#include "analysis/utilisation.h"

#include <math.h>

// A time or a peak that is given can be so small that a quotient overflows.
static double ratio(double amount, double whole) {
    return isfinite(amount / whole) ? amount / whole : NAN;
}

Utilisation utilisation_create(double seconds, const Subject *subject, const Counts *counts,
                               const Share *share, const Peak *peak, const Roofline *roofline) {
    double device_seconds = seconds * (double)share->devices;
    double gflops = ratio((double)counts->flops, device_seconds) / 1e9;
    double hardware_gflops = ratio((double)counts->hardware_flops, device_seconds) / 1e9;
    double tokens = subject->tokens_per_step ? (double)subject->tokens_per_step : NAN;
    return (Utilisation){.seconds = seconds,
                         .gflops = gflops,
                         .tokens_per_s = ratio(tokens, seconds),
                         .mfu = ratio(gflops, peak->gflops),
                         .hfu = ratio(hardware_gflops, peak->gflops),
                         .mbu = ratio(roofline->step.bytes / seconds, peak->bandwidth)};
}

static const char *experiment_name(Arena *arena, const Subject *subject) {
    Text name = {.arena = arena};
    text_printf(&name, "%s %s %s", subject->name, subject_mode(subject),
                precision_name(subject->precision));
    for (int i = 0; i < subject->settings.count; i++) {
        const SubjectSetting *setting = &subject->settings.items[i];
        if (setting->changed)
            text_printf(&name, " %s=%s", setting->name, setting->json);
    }
    return text_string(&name);
}

Experiment utilisation_experiment(Arena *arena, const Utilisation *utilisation,
                                  const Subject *subject, const Counts *counts, const Peak *peak,
                                  const Processor *processor) {
    Processor where = processor ? *processor : (Processor){0};
    if (!processor && peak->device)
        where = (Processor){.name = device_name(peak->device), .arch = peak->device->arch};
    return (Experiment){.name = experiment_name(arena, subject),
                        .target_tflops = peak->gflops / 1e3,
                        .actual_tflops = utilisation->gflops / 1e3,
                        .percent_of_target = 100 * utilisation->mfu,
                        .device = where.name,
                        .arch = where.arch,
                        .is_model = counts->totals.parameters > 0,
                        .is_compiled = processor != NULL};
}

void utilisation_warn_of_given_time(const Utilisation *utilisation, Precision precision,
                                    Diag *diag) {
    if (utilisation->mfu > 1)
        diag_warn(diag,
                  "an MFU of %.1f%% is above 100%%. The likely causes:\n"
                  "  the job multiplies in a faster type than --dtype %s, such as tf32 or bf16\n"
                  "  --devices is too few, or --device is not the job's\n"
                  "  --batch or --seq is more than one timed step holds\n"
                  "  the clock stopped before the device had finished\n"
                  "  the job skips masked attention (see --attention-flops) or padding",
                  100 * utilisation->mfu, precision_name(precision));
    else if (utilisation->mbu > 1)
        diag_warn(diag,
                  "the step would use %.0f%% of the memory bandwidth, so the job moves less than "
                  "is counted: check --dtype, --micro-batch and --devices",
                  100 * utilisation->mbu);
}
