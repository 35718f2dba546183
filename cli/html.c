#include "cli/html.h"

#include <assert.h>
#include <string.h>

#include "base/embedded.h"
#include "report/json.h"

#define TEMPLATES "report/templates/"

typedef struct {
    Text *out;
    const cJSON *report, *sources;
    const char *printed;
} Page;

static void add_source(cJSON *sources, const Source *source) {
    json_add_string(sources, source->path, source->text);
}

// Path -> text, the model's own file first. A sweep has no model. The caller deletes the result.
static cJSON *collect_sources(const Model *model) {
    cJSON *sources = cJSON_CreateObject();
    if (!model)
        return sources;
    add_source(sources, model->source);
    for (int i = 0; i < model->used.count; i++)
        add_source(sources, model->used.items[i]);
    return sources;
}

static void put_text(Text *out, const char *text) {
    for (const char *c = text; *c; c++) {
        if (*c == '<' || *c == '&')
            text_put(out, *c == '<' ? "&lt;" : "&amp;");
        else
            text_append(out, c, 1);
    }
}

// Only a `<` can end a script element, and JSON has it only in strings, where it can be escaped.
static void put_json(Text *out, const cJSON *json) {
    char *printed = cJSON_PrintUnformatted(json);
    for (const char *c = printed; *c; c++) {
        if (*c == '<')
            text_put(out, "\\u003c");
        else
            text_append(out, c, 1);
    }
    cJSON_free(printed);
}

static const char *template_text(Arena *arena, const char *name) {
    const Source *file = embedded_find(arena_printf(arena, TEMPLATES "%s", name));
    assert(file);
    return file->text;
}

static void fill_slot(const Page *page, const char *name) {
    if (strcmp(name, "report") == 0)
        put_json(page->out, page->report);
    else if (strcmp(name, "sources") == 0)
        put_json(page->out, page->sources);
    else if (strcmp(name, "printed") == 0)
        put_text(page->out, page->printed);
    else
        text_put(page->out, template_text(page->out->arena, name));
}

// A slot is written {{name}}. What fills it is not searched for more.
static void fill_page(const Page *page) {
    const char *rest = template_text(page->out->arena, "page.html");
    for (const char *slot; (slot = strstr(rest, "{{"));) {
        const char *name = slot + strlen("{{"), *end = strstr(name, "}}");
        text_append(page->out, rest, (size_t)(slot - rest));
        fill_slot(page, arena_string(page->out->arena, name, (size_t)(end - name)));
        rest = end + strlen("}}");
    }
    text_put(page->out, rest);
}

void html_render(Text *out, const Job *job, const cJSON *report, const char *printed) {
    cJSON *sources = collect_sources(job->model);
    fill_page(&(Page){out, report, sources, printed});
    cJSON_Delete(sources);
}
