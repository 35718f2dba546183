#include "codegen/c/function.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/c/names.h"

// A mark is a variable's number between two of these, which no string or comment can hold.
#define MARK "\001"

void function_start(Function *function) {
    function->body.length = 0;
    function->variables.count = 0;
    function->code = (Code){.out = &function->body, .depth = 1, .is_draft = true};
}

const Variable *function_find(const Function *function, const void *key, int64_t part) {
    for (int i = 0; i < function->variables.count; i++)
        if (function->variables.items[i].key == key && function->variables.items[i].part == part)
            return &function->variables.items[i];
    return NULL;
}

const char *function_add(Function *function, Variable variable) {
    const Variable *known =
        variable.key ? function_find(function, variable.key, variable.part) : NULL;
    if (known)
        return known->mark;
    variable.mark = FORMAT(&function->body, MARK "%d" MARK, function->variables.count);
    LIST_PUSH(function->body.arena, &function->variables, variable);
    return variable.mark;
}

FunctionSet function_set(Arena *arena) {
    return (FunctionSet){.by_draft.arena = arena, .names.arena = arena};
}

// A variable must hide nothing that the body or its macros use, and be no keyword of C or C++.
static Map words_in_use(Arena *arena, const char *body) {
    const char *text = arena_printf(arena, " w s gpu end and or xor not %s", body);
    Map taken = {.arena = arena};
    for (const char *c = text + 1; *c;) {
        size_t length = 0;
        while (isalnum((unsigned char)c[length]) || c[length] == '_')
            length++;
        if (length && c[-1] != '.')
            names_take(&taken, arena_string(arena, c, length));
        c += length ? length : *c == '"' ? strcspn(c + 1, "\"") + 2 : 1;
    }
    return taken;
}

static bool goes_before(const Variable *a, const Variable *b) {
    return a->is_result != b->is_result ? a->is_result : a->order < b->order;
}

typedef LIST(const Variable *) ParameterList;

static ParameterList parameters_of(const Function *function) {
    const Variable *all = function->variables.items;
    ParameterList sorted = {0};
    for (int n = 0; n < function->variables.count; n++) {
        const Variable *v = &all[n];
        if (!v->argument)
            continue;
        LIST_PUSH(function->body.arena, &sorted, v);
        for (int i = sorted.count - 1; i > 0 && goes_before(v, sorted.items[i - 1]); i--) {
            sorted.items[i] = sorted.items[i - 1];
            sorted.items[i - 1] = v;
        }
    }
    return sorted;
}

static const char *with_names(Arena *arena, const char *draft, size_t length,
                              const char *const *names) {
    Text text = {.arena = arena};
    for (char *rest = arena_string(arena, draft, length); rest;) {
        text_put(&text, strsep(&rest, MARK));
        if (rest)
            text_put(&text, names[strtol(strsep(&rest, MARK), NULL, 10)]);
    }
    return text_string(&text);
}

// The draft is the body, and then the parameters.
static Definition *define(const Function *function, size_t body_length) {
    const Text *draft = &function->body;
    Arena *arena = draft->arena;
    Map taken = words_in_use(arena, draft->data);
    const char **names = ARENA_NEW(arena, const char *, function->variables.count);
    for (int i = 0; i < function->variables.count; i++)
        names[i] = names_take(&taken, function->variables.items[i].name);
    Definition *definition = ARENA_NEW(arena, Definition, 1);
    definition->body = with_names(arena, draft->data, body_length, names);
    definition->parameters =
        with_names(arena, draft->data + body_length, draft->length - body_length, names);
    return definition;
}

static void note_place(Arena *arena, Definition *definition, const Origin *origin) {
    for (int i = 0; i < definition->places.count; i++) {
        Place known = definition->places.items[i]->place;
        if (known.source == origin->place.source && known.line == origin->place.line)
            return;
    }
    LIST_PUSH(arena, &definition->places, origin);
}

// A layer's kernels are told apart by their last ops, and only then by numbers.
static const char *kernel_name(const FunctionSet *set, const Kernel *kernel) {
    const char *name = names_kernel(set->names.arena, kernel);
    const char *last = node_name(kernel->ops.items[kernel->ops.count - 1]);
    bool helps = map_get(&set->names, name) && !kernel->anchor && !strstr(name, last);
    return helps ? FORMAT(&set->names, "%s_%s", name, last) : name;
}

FunctionCall function_finish(Function *function, FunctionSet *set, const Kernel *kernel,
                             const char *name) {
    Text *draft = &function->body;
    Arena *arena = draft->arena;
    while (function->code.depth > 1)
        code_close(&function->code);
    size_t body_length = draft->length;
    text_put(draft, "");
    ParameterList parameters = parameters_of(function);
    Text arguments = {.arena = arena};
    for (int i = 0; i < parameters.count; i++) {
        text_printf(draft, ", %s%s", parameters.items[i]->type, parameters.items[i]->mark);
        if (*parameters.items[i]->argument)
            text_printf(&arguments, ", %s", parameters.items[i]->argument);
    }
    Definition *definition = map_get(&set->by_draft, draft->data);
    if (!definition) {
        definition = define(function, body_length);
        definition->name = names_take(&set->names, name ? name : kernel_name(set, kernel));
        definition->first = kernel;
        map_put(&set->by_draft, arena_string(arena, draft->data, draft->length), definition);
        LIST_PUSH(arena, &set->definitions, definition);
    }
    note_place(arena, definition, kernel->ops.items[0]->origin);
    return (FunctionCall){definition->name, text_string(&arguments)};
}

static void write_heading(Code *code, const Definition *definition) {
    Arena *arena = code->out->arena;
    for (int i = 0; i < definition->places.count; i++) {
        Place place = definition->places.items[i]->place;
        code_line(code, "// %s:%d: %s", c_comment(arena, place.source->path), place.line,
                  c_comment(arena, place_line_text(arena, place)));
    }
    code_line(code, "// %s, over %s", c_comment(arena, kernel_ops_text(arena, definition->first)),
              shape_text(arena, &definition->first->domain));
}

void function_set_write(Text *out, const FunctionSet *set, const char *macro) {
    for (int i = 0; i < set->definitions.count; i++) {
        const Definition *definition = set->definitions.items[i];
        Code code = {.out = out};
        write_heading(&code, definition);
        code_open(&code, "%s(%s%s)", macro, definition->name, definition->parameters);
        code_paste(&code, definition->body);
        text_put(out, "}\n\n");
    }
}
