#include "analysis/subject.h"

#include <stdlib.h>
#include <string.h>

const char *subject_mode(const Subject *subject) {
    return subject->training ? "train" : "infer";
}

long subject_batch(const Subject *subject) {
    for (int i = 0; i < subject->settings.count; i++) {
        if (strcmp(subject->settings.items[i].name, "batch") != 0)
            continue;
        char *end = NULL;
        long batch = strtol(subject->settings.items[i].json, &end, 10);
        return *end == '\0' && batch > 0 ? batch : 0;
    }
    return 0;
}
