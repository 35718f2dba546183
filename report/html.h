// The report of `run`, `count` or `sweep` as one page that needs no network. The page holds the
// report's JSON and the model's files, and the scripts of report/templates/ draw it from them.
// Whatever a model calls its parts stays text.
#ifndef STEPC_REPORT_HTML_H
#define STEPC_REPORT_HTML_H

#include "report/report.h"

// A browser without JavaScript shows the report's text instead.
void html_render(Text *out, const Report *report);

#endif
