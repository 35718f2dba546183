// The report of `emit`, which is the code itself unless that went to a file.
#include "report/sections.h"

static double count_lines(const Text *text) {
    long lines = 0;
    for (size_t i = 0; i < text->length; i++)
        lines += text->data[i] == '\n';
    return (double)lines;
}

Report report_emit(const Text *code, const Subject *subject, const char *path) {
    Report report = report_about(code->arena, subject);
    double lines = count_lines(code);
    json_add_number(report.json, "lines", lines);
    json_add_string(report.json, "path", path);
    json_add_string(report.json, "text", path ? NULL : text_string(code));
    report.is_code = !path;
    if (path)
        text_printf(&report.text, "Wrote %s to %s\n", format_several(code, lines, "line"), path);
    else
        report.text = *code;
    return report;
}
