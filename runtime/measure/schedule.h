// Which steps the profiler records, as in torch.profiler.schedule: after `skip_first` steps come
// cycles of `wait` plain steps, `warmup` steps that are profiled and thrown away, and `active`
// ones.
#pragma once

typedef struct {
    long skip_first, wait, warmup, active;
    long repeat; // the number of cycles; 0 for no end
} Schedule;

typedef enum { SCHEDULE_WAIT, SCHEDULE_WARMUP, SCHEDULE_RECORD } ScheduleAction;

// Steps are counted from 0.
ScheduleAction schedule_action(const Schedule *schedule, long step);

// The steps that it takes to finish the first cycle.
long schedule_least_steps(const Schedule *schedule);
