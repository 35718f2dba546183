#include "frontend/language/const_lines.h"

#include <ctype.h>
#include <string.h>

#include "frontend/language/limits.h"

// The text has been parsed, so its quotes and brackets pair up.
static const char *value_end(const char *start) {
    const char *end = start;
    bool quoted = false;
    int depth = 0;
    for (const char *c = start; *c && (quoted || depth || !strchr("#}\n", *c)); c++) {
        if (quoted && *c == '\\')
            c++;
        else if (*c == '"')
            quoted = !quoted;
        else if (!quoted && *c == '#')
            c += strcspn(c + 1, "\n");
        else if (!quoted)
            depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
        if (*c != ' ' && *c != '\t')
            end = c + 1;
    }
    return end;
}

static ConstLine line_of(Arena *arena, const Stmt *stmt) {
    Place name = stmt->name.place;
    const char *start = strchr(name.source->text + name.offset, '=') + 1;
    start += strspn(start, " \t");
    const char *end = value_end(start), *rest = end + strspn(end, " \t");
    return (ConstLine){stmt->name.text,
                       stmt->value,
                       start,
                       end,
                       arena_string(arena, rest, *rest == '#' ? strcspn(rest, "\n") : 0),
                       MISSING};
}

static void collect(Arena *arena, Stmts stmts, ConstLines *lines) {
    for (int i = 0; i < stmts.count; i++) {
        const Stmt *stmt = stmts.items[i];
        if (stmt->kind == STMT_CONST)
            LIST_PUSH(arena, lines, line_of(arena, stmt));
        collect(arena, stmt->body, lines);
        collect(arena, stmt->otherwise, lines);
    }
}

ConstLines const_lines_find(Arena *arena, const File *file) {
    ConstLines lines = {0};
    collect(arena, file->top.body, &lines);
    return lines;
}

// The language has no way to write a control character.
static void write_string(Text *out, const char *string) {
    text_put(out, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_put(out, "\\");
        if (*c == '{' || *c == '}')
            text_append(out, c, 1);
        text_append(out, iscntrl((unsigned char)*c) ? "?" : c, 1);
    }
    text_put(out, "\"");
}

static void write_literal(Text *out, Value value) {
    if (value.kind == VALUE_STRING) {
        write_string(out, value.string);
    } else if (value.kind == VALUE_LIST) {
        text_put(out, "[");
        for (int i = 0; i < value.list->count; i++) {
            text_put(out, i ? ", " : "");
            write_literal(out, value.list->items[i]);
        }
        text_put(out, "]");
    } else {
        value_write(out, value, MAX_STRING_BYTES);
    }
}

// Returns where the old text goes on. A comment keeps its column if there is room.
static const char *replace(Text *out, const ConstLine *line) {
    size_t before = out->length;
    write_literal(out, line->replacement);
    if (!*line->comment)
        return line->end;
    const char *comment = strchr(line->end, '#');
    int spaces = (int)(comment - line->start) - (int)(out->length - before);
    text_printf(out, "%*s", spaces > 1 ? spaces : 1, "");
    return comment;
}

void const_lines_rewrite(Text *out, const File *file, ConstLines lines) {
    const char *rest = file->source->text;
    for (int i = 0; i < lines.count; i++) {
        if (!lines.items[i].replacement.kind)
            continue;
        text_append(out, rest, (size_t)(lines.items[i].start - rest));
        rest = replace(out, &lines.items[i]);
    }
    text_put(out, rest);
}
