// The command line's options. One table describes them all, and drives both parsing and --help.
#ifndef STEPC_OPTIONS_H
#define STEPC_OPTIONS_H

#include "analysis/compare.h"
#include "frontend/frontend.h"
#include "runtime/measure/bench.h"
#include "runtime/tensors/load.h"

typedef struct Command Command;
typedef struct Option Option;

typedef unsigned CommandSet;
enum {
    FOR_RUN = 1,
    FOR_COUNT = 2,
    FOR_EXEC = 4,
    FOR_EMIT = 8,
    FOR_DEVICES = 16,
    FOR_SWEEP = 32,
    FOR_COMPARE = 64,
    FOR_RUNS = FOR_RUN | FOR_SWEEP,                          // the commands that time a step
    FOR_MODELS = FOR_RUNS | FOR_COUNT | FOR_EXEC | FOR_EMIT, // the commands that take a model
};

typedef LIST(Define) DefineList;

// A number for which 0 is a value too.
typedef struct {
    bool given;
    long value;
} Amount;

// An option or a setting to which a sweep gives several values.
typedef struct {
    const Option *option;
    const char *name; // without dashes: "threads", "batch"
    LIST(const char *) values;
} Axis;

// An option that was not given and has no default is 0 or NULL.
typedef struct {
    const char *model;
    DefineList defines;
    const char *mode, *dtype;
    uint64_t seed;
    const char *attention_flops, *lora_targets;
    long lora_rank;

    long threads;
    const char *target, *adamw, *gemm, *isa;
    bool no_fuse, recompute;

    const char *device, *shard;
    long devices, micro_batch;
    Amount context;
    double step_time, tokens_per_second;

    MeasureOptions measure;
    bool no_flush_cache;
    double peak_gflops;
    long steps;
    const char *trace_dir;

    const char *group_by, *sort_by;
    long row_limit;

    TensorFiles files;
    const char *save;

    const char *output, *ir;
    bool step_only, as_model;

    LIST(Axis) axes;

    Strings reports; // the old one and the new one
    CompareOptions compare;

    const char *json_out, *html, *csv;
    bool json, help;
} Options;

// What an option's value is, and the type of its field in Options.
typedef enum {
    OPTION_FLAG,     // bool
    OPTION_CHOICE,   // const char *: one of the words of Option.value, "train|infer"
    OPTION_ENUM,     // an enum: the place of the word in Option.value, from 1
    OPTION_PASS,     // const char *: the name of a compiler pass
    OPTION_PATH,     // const char *: a path, or other text that is not empty
    OPTION_WEIGHTS,  // WeightsPaths: one more each time that it is given
    OPTION_COUNT,    // long, from 1 to Option.most
    OPTION_WHOLE,    // long, from 0 to Option.most
    OPTION_AMOUNT,   // Amount, from 0 to Option.most
    OPTION_LIMIT,    // long, from 0, or -1 for no limit
    OPTION_SEED,     // uint64_t
    OPTION_POSITIVE, // double, up to Option.most
    OPTION_PERCENT,  // double: a fraction, written as 5 or 5%
    OPTION_DEFINE,   // DefineList: NAME=VALUE
    OPTION_SETTING,  // DefineList: a value for the setting that the option is named after
    OPTION_SCHEDULE, // Schedule
} OptionKind;

struct Option {
    const char *name;  // with its dashes
    const char *value; // what --help calls the value; NULL for a flag
    size_t field;      // an offset into Options
    OptionKind kind;
    CommandSet commands;
    const char *help;
    const char *preset; // the default, as a user would type it
    long most;
    const char *cuda_preset; // the default with --target cuda, if it differs
    bool cpu_only;           // it means nothing there
    bool sweeps;             // in a sweep it takes a list of values
};

typedef struct {
    const char *title;
    const Option *options;
    int count;
} OptionGroup;

extern const OptionGroup option_groups[];
extern const int option_group_count;

// The words that an option takes, as "a|b|c", or NULL if it is not a choice.
const char *option_choices(Arena *arena, const Option *option);

// Checks `value` and stores it. `value` is NULL for a flag, and must outlive `options`.
bool option_set(Arena *arena, const Option *option, const char *value, Options *options,
                Diag *diag);

// Like option_set, for a value that may be a list. A list of two or more becomes an axis.
bool option_set_list(Arena *arena, const Option *option, const char *value, Options *options,
                     Diag *diag);

// Gives the axis's option or setting the value at `index`.
bool option_set_axis(Arena *arena, const Axis *axis, int index, Options *options, Diag *diag);

bool options_for_cuda(const Options *options);

// Reads the arguments after the command's name. Every failure is a usage error.
bool options_parse(Arena *arena, const Command *command, int count, char *const *arguments,
                   Options *options, Diag *diag);

#endif
