#include "runtime/measure/schedule.h"

static long cycle_length(const Schedule *schedule) {
    return schedule->wait + schedule->warmup + schedule->active;
}

ScheduleAction schedule_action(const Schedule *schedule, long step) {
    step -= schedule->skip_first;
    if (step < 0 || (schedule->repeat > 0 && step / cycle_length(schedule) >= schedule->repeat))
        return SCHEDULE_WAIT;
    long position = step % cycle_length(schedule);
    if (position < schedule->wait)
        return SCHEDULE_WAIT;
    return position < schedule->wait + schedule->warmup ? SCHEDULE_WARMUP : SCHEDULE_RECORD;
}

long schedule_least_steps(const Schedule *schedule) {
    return schedule->skip_first + cycle_length(schedule);
}
