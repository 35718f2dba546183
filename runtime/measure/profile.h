// Turns the marks that the threads leave in profiled steps into times that add up to the step.
// A kernel lasts from the moment the last thread left the kernels before it until the last thread
// leaves it, so waiting at a barrier is charged to the kernel that was waited for.
#ifndef STEPC_PROFILE_H
#define STEPC_PROFILE_H

#include "base/arena.h"
#include "runtime/step.h"

typedef struct {
    long number; // from 0, as the schedule counts
    Mark *marks; // [thread][kernel]
} ProfiledStep;

// Start one with its arena, threads and kernel count.
typedef struct {
    Arena *arena;
    int threads, kernel_count;
    LIST(ProfiledStep) steps;
} Profile;

// The groups that a kernel's time goes to. A fused optimizer update gets the share of that time
// which the threads spent in it.
typedef struct {
    int own, update;
} Charge;

// Room for one step's marks, for runner_profile_step.
Mark *profile_new_marks(const Profile *profile);

// Keeps a copy, so that every step writes to the same marks and the warmup has paged them in.
void profile_record(Profile *profile, long number, const Mark *marks);

// The steps that were recorded so far. `profile` starts again with none.
Profile profile_take(Profile *profile);

const Mark *profile_thread_marks(const Profile *profile, const ProfiledStep *step, int thread);

// When the first thread began the step. There must be a kernel.
long profile_step_start(const Profile *profile, const ProfiledStep *step);

// Each group's seconds in one step, as a median over the steps. `charges` has one for each kernel.
double *profile_medians(const Profile *profile, const Charge *charges, int group_count);

// Adds to `seconds` what the average thread spends on each group in a typical step, and to
// `seconds[waiting]` its time between kernels. Medians would not add up to a step, so these are
// means over the fifth of the steps that is nearest the median in length.
void profile_thread_time(const Profile *profile, const Charge *charges, int waiting,
                         double *seconds);

#endif
