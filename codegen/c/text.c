#include "codegen/c/text.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"

enum { COLUMNS = 100, INDENT = 4, LONGEST_COMMENT = 160 };

static bool is_plain(unsigned char c) {
    return c >= ' ' && c <= '~' && c != '\\';
}

const char *c_string(Arena *arena, const char *text) {
    Text out = {.arena = arena};
    text_put(&out, "\"");
    for (const char *c = text; *c; c++)
        if (is_plain((unsigned char)*c) && *c != '"' && *c != '?' && *c != ',')
            text_append(&out, c, 1);
        else
            text_printf(&out, "\\%03o", (unsigned char)*c);
    text_put(&out, "\"");
    return text_string(&out);
}

// A backslash, or the trigraph ??/, would carry the comment on to the next line.
const char *c_comment(Arena *arena, const char *text) {
    Text out = {.arena = arena};
    const char *c = text + strspn(text, " \t");
    for (; *c && out.length < LONGEST_COMMENT; c++)
        if (is_plain((unsigned char)*c) && !(c[0] == '?' && c[1] == '?'))
            text_append(&out, c, 1);
        else if ((*c & 0xc0) != 0x80)
            text_put(&out, *c == '\t' ? " " : "_");
    text_put(&out, *c ? "..." : "");
    return text_string(&out);
}

const char *c_double(Arena *arena, double value) {
    if (isfinite(value))
        return text_of_double(arena, value);
    return isnan(value) ? "(INF - INF)" : value > 0 ? "INF" : "-INF";
}

const char *c_float(Arena *arena, double value) {
    float rounded = (float)value;
    if (!isfinite(rounded))
        return c_double(arena, rounded);
    const char *digits = arena_printf(arena, "%.6g", rounded);
    if (strtof(digits, NULL) != rounded)
        digits = arena_printf(arena, "%.9g", rounded);
    return arena_printf(arena, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
}

const char *c_long(Arena *arena, int64_t value) {
    return value == INT64_MIN ? "(-9223372036854775807 - 1)"
                              : arena_printf(arena, "%" PRId64, value);
}

// A table is included afresh for each meaning of its macros.
static bool first_time(Paster *paster, const char *path) {
    for (int i = 0; i < paster->pasted.count; i++)
        if (strcmp(paster->pasted.items[i], path) == 0)
            return strstr(path, ".def") != NULL;
    LIST_PUSH(paster->out->arena, &paster->pasted, path);
    return true;
}

static bool ends_blank(const Text *text) {
    return text->length < 2 || strcmp(text->data + text->length - 2, "\n\n") == 0;
}

void c_paste(Paster *paster, const char *path) {
    static const char include[] = "#include \"";
    const Source *file = embedded_find(path);
    assert(file);
    if (!first_time(paster, path))
        return;
    for (const char *line = file->text; *line;) {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, include, strlen(include)) == 0) {
            const char *name = line + strlen(include);
            c_paste(paster, arena_string(paster->out->arena, name, strcspn(name, "\"")));
        } else if (strncmp(line, "#pragma once\n", length + 1) != 0 &&
                   (length || !ends_blank(paster->out))) {
            text_append(paster->out, line, length);
            text_put(paster->out, "\n");
        }
        line += length + (line[length] == '\n');
    }
    if (!ends_blank(paster->out))
        text_put(paster->out, "\n");
}

// Where a line can end within `room` columns: after the last of the commas that are nested least.
// `nesting` is that at the line's start, and becomes that at its end.
static size_t break_at(const char *text, size_t room, int *nesting) {
    size_t best = 0, i = 0;
    for (int now = *nesting; text[i] && (i <= room || !best); i++) {
        if (text[i] == '/' && text[i + 1] == '/')
            return i + strlen(text + i);
        now += (text[i] == '(' || text[i] == '{') - (text[i] == ')' || text[i] == '}');
        if (text[i] == ' ' && i && text[i - 1] == ',' &&
            (!best || now <= *nesting || best < room / 3)) {
            best = i;
            *nesting = now;
        }
    }
    return i <= room || !best ? i : best;
}

PRINTF_LIKE(2, 0)
static void add_line(Code *code, const char *format, va_list args, const char *ending) {
    if (code->is_draft) {
        text_printf(code->out, "%*s", code->depth * INDENT, "");
        text_vprintf(code->out, format, args);
        text_printf(code->out, "%s\n", ending);
        return;
    }
    const char *text = arena_vprintf(code->out->arena, format, args);
    for (int indent = code->depth * INDENT, nesting = 0;; indent = (code->depth + 2) * INDENT) {
        size_t length = break_at(text, (size_t)(COLUMNS - indent) - strlen(ending), &nesting);
        text_printf(code->out, "%*s%.*s%s\n", indent, "", (int)length, text,
                    text[length] ? "" : ending);
        if (!text[length])
            return;
        text += length + 1;
    }
}

void code_line(Code *code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_line(code, format, args, "");
    va_end(args);
}

void code_open(Code *code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_line(code, format, args, " {");
    va_end(args);
    code->depth++;
}

void code_close(Code *code) {
    code->depth--;
    code_line(code, "}");
}

void code_close_list(Code *code) {
    code->depth--;
    code_line(code, "};%s", code->depth ? "" : "\n");
}

void code_paste(Code *code, const char *draft) {
    for (const char *line = draft; *line; line += strcspn(line, "\n") + 1) {
        int indent = (int)strspn(line, " ");
        Code deep = {.out = code->out, .depth = indent / INDENT};
        code_line(&deep, "%.*s", (int)strcspn(line, "\n") - indent, line + indent);
    }
}
