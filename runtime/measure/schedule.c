#include "runtime/measure/schedule.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 9 };

static long *find_part(Schedule *schedule, const char *name) {
    const struct {
        const char *name;
        long *value;
    } parts[] = {
        {"skip_first", &schedule->skip_first}, {"wait", &schedule->wait},
        {"warmup", &schedule->warmup},         {"active", &schedule->active},
        {"repeat", &schedule->repeat},
    };
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (strcmp(parts[i].name, name) == 0)
            return parts[i].value;
    return NULL;
}

static bool parse_part(char *text, Schedule *schedule, Diag *diag) {
    const char *name = strsep(&text, "=");
    long *part = find_part(schedule, name);
    if (!part)
        return diag_error(
            diag, "a schedule has skip_first, wait, warmup, active and repeat, but no '%s'", name);
    size_t digits = text ? strspn(text, "0123456789") : 0;
    if (digits == 0 || digits > MOST_DIGITS || text[digits] != '\0')
        return diag_error(diag, "the schedule's %s needs a whole number, as in %s=2", name, name);
    *part = strtol(text, NULL, 10);
    return true;
}

bool schedule_parse(Arena *arena, const char *text, Schedule *schedule, Diag *diag) {
    for (char *rest = arena_string(arena, text, strlen(text)); rest;) {
        char *part = strsep(&rest, ",");
        if (!parse_part(part + strspn(part, " "), schedule, diag))
            return false;
    }
    return schedule->active > 0 || diag_error(diag, "a schedule needs at least one active step");
}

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
