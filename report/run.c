// The report of `run`.
#include <math.h>

#include "report/sections.h"

static void put_compiled(Text *out, const Setup *setup, int kernels) {
    const CodeOptions *code = &setup->code;
    format_line(out, "Compiled", "in %s: %s for ", format_time(out, setup->compile_seconds),
                format_several(out, kernels, "kernel"));
    if (code->target == TARGET_CUDA)
        text_printf(out, "%s and cuBLAS", setup->processor.arch);
    else
        text_printf(out, "%s, %s%s", format_several(out, (double)code->threads, "thread"),
                    setup->processor.arch, code->gemm == GEMM_OPENBLAS ? " and OpenBLAS" : "");
    format_line(out, "Machine", "%s", setup->processor.name);
}

// Decoding waits for memory, so these two say more than the MFU does.
static void put_decoding(Text *out, const StepFigures *step) {
    const Utilisation *use = &step->utilisation;
    if (isfinite(use->tokens_per_s))
        format_line(out, "Decoding", "%s tokens/s", format_rate(out, use->tokens_per_s));
    else
        format_line(out, "Decoding", "%s a step", format_time(out, use->seconds));
    text_printf(out, ", MBU %s, with %s of keys and values", format_percent(out, use->mbu),
                format_bytes(out, (double)step->counts.totals.cache_bytes));
    if (use->mbu > 1)
        format_line(
            out, "",
            "the MBU is above 100%%: some of that stays in the caches, or the ceiling read low");
}

static void put_run(Text *out, const RunFigures *run, const char *trace_path) {
    const StepFigures *step = &run->step;
    report_put_simulation(out, run->setup.processor.simulated);
    report_put_subject(out, &step->subject);
    if (step->subject.decoding)
        put_decoding(out, step);
    report_put_counts(out, &step->counts, &run->measurement);
    report_put_attention(out, &step->subject);
    report_put_types(out, &step->subject);
    put_compiled(out, &run->setup, step->counts.kernels);
    report_put_mpi(out, &run->setup.mpi, run->measurement.ranks);
    report_put_timed_breakdown(out, &step->breakdown, step->peak.gflops);
    report_put_profile(out, run);
    if (trace_path)
        format_line(out, "Trace", "%s", trace_path);
    report_put_timing(out, &run->measurement);
    format_line(out, "Achieved", "%s GFLOP/s", format_plain(out, step->utilisation.gflops));
    if (run->setup.mpi.ranks > 1)
        text_printf(out, " a rank, %s in all",
                    format_plain(out, step->utilisation.gflops * run->setup.mpi.ranks));
    report_put_token_rate(out, step);
    report_put_ceilings(out, run);
    report_put_utilisation(out, step);
    report_put_waterfall(out, run);
    report_put_experiment(out, step);
    text_put(out, "\n");
}

Report report_run(Arena *arena, const RunFigures *run, const char *trace_path, Strings warnings) {
    const StepFigures *step = &run->step;
    Report report = report_about(arena, &step->subject);
    report_add_counts(&report, step);
    json_add_count(arena, report.json, "executed_flops_per_step",
                   (Count)run->measurement.executed_flops);
    report_add_setup(&report, &run->setup);
    report_add_mpi(&report, &run->setup.mpi, run->measurement.ranks);
    report_add_types(&report, &step->subject);
    report_add_layers(&report, &step->counts);
    report_add_breakdown(&report, &step->breakdown);
    report_add_profile(&report, run);
    json_add_string(report.json, "trace_path", trace_path);
    report_add_timing(&report, &run->measurement);
    report_add_share(&report, &step->share);
    report_add_roofline(&report, step);
    report_add_utilisation(&report, &step->utilisation);
    json_add_numbers(report.json, "mfu_interval", (double[]){run->mfu_low, run->mfu_high}, 2);
    report_add_waterfall(&report, run);
    report_add_kernels(&report, step->kernels);
    report_add_experiment(&report, step);
    report_add_ceilings(&report, run);
    json_add_strings(report.json, "warnings", warnings);
    put_run(&report.text, run, trace_path);
    return report;
}
