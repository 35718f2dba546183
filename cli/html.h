// The report of `run`, `count` or `sweep` as one page that needs no network. The page holds the
// report's JSON and the model's files, and the scripts of report/templates/ draw it from them.
// Whatever a model calls its parts stays text.
#ifndef STEPC_HTML_H
#define STEPC_HTML_H

#include <cjson/cJSON.h>

#include "cli/job.h"

// `printed` is the report as text, which a browser without JavaScript shows instead.
void html_render(Text *out, const Job *job, const cJSON *report, const char *printed);

#endif
