#include "analysis/modules.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

// Below MAX_LEVELS, the rest of a name stays in one piece, which bounds the work for each scope.
enum { MAX_LEVELS = 16, MAX_DIGITS = 9 };

typedef struct Scope Scope;
struct Scope {
    const char *name; // within its parent
    LIST(Scope *) children;
    const Range *first; // of its own kernels, or NULL
    Count flops;        // of its own kernels
    const char *work;   // the same pointer for all scopes that do the same

    // A run of repeated siblings is described by its head.
    Scope *head;
    long repeats;
    const char *last_number;

    int module;
};

typedef struct {
    Arena *arena;
    Map by_path;  // a whole name, to its Scope
    Map children; // a parent and a name, to a Scope
    Map runs;     // a parent and a name less its number, to the head of the latest run
    Map works;    // a description, to its first copy
    ModuleTree tree;
} Builder;

static const char *key_within(Arena *arena, const Scope *parent, const char *name, size_t length) {
    return arena_printf(arena, "%p %.*s", (const void *)parent, (int)length, name);
}

static Scope *child_named(Builder *builder, Scope *parent, const char *name, size_t length) {
    Arena *arena = builder->arena;
    const char *key = key_within(arena, parent, name, length);
    Scope *child = map_get(&builder->children, key);
    if (!child) {
        child = ARENA_NEW(arena, Scope, 1);
        *child = (Scope){.name = arena_string(arena, name, length), .head = child, .repeats = 1};
        map_put(&builder->children, key, child);
        LIST_PUSH(arena, &parent->children, child);
    }
    return child;
}

static Scope *scope_at(Builder *builder, Scope *top, const char *path) {
    Scope *scope = map_get(&builder->by_path, path);
    if (scope)
        return scope;
    scope = top;
    const char *rest = path;
    for (int level = 1; *rest; level++) {
        size_t length = level < MAX_LEVELS ? strcspn(rest, ".") : strlen(rest);
        scope = child_named(builder, scope, rest, length);
        rest += length + (rest[length] == '.');
    }
    map_put(&builder->by_path, path, scope);
    return scope;
}

// Calls and bytes are left out: they depend on what a layer's neighbours let it fuse with.
static const char *describe_work(Builder *builder, const Scope *scope) {
    Text text = {.arena = builder->arena};
    if (scope->first)
        text_printf(&text, "%s(%s) %s", scope->first->name, scope->first->shapes,
                    count_text(builder->arena, scope->flops));
    for (int i = 0; i < scope->children.count; i++) {
        const Scope *child = scope->children.items[i];
        text_printf(&text, " %s=%p", child->name, (const void *)child->work);
    }
    const char *work = text_string(&text);
    if (!map_get(&builder->works, work))
        map_put(&builder->works, work, (void *)work);
    return map_get(&builder->works, work);
}

// The digits that end a name, which may be none.
static const char *number_of(const char *name) {
    const char *end = name + strlen(name), *digits = end;
    while (digits > name && end - digits < MAX_DIGITS && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits;
}

static void join_run(Builder *builder, const Scope *parent, Scope *child) {
    const char *number = number_of(child->name);
    if (!*number)
        return;
    size_t stem = (size_t)(number - child->name);
    const char *key = key_within(builder->arena, parent, child->name, stem);
    Scope *head = map_get(&builder->runs, key);
    if (head && head->work == child->work &&
        strtol(number, NULL, 10) == strtol(head->last_number, NULL, 10) + 1) {
        child->head = head;
        head->repeats++;
    } else {
        map_put(&builder->runs, key, child);
    }
    child->head->last_number = number;
}

static void find_runs(Builder *builder, Scope *scope) {
    for (int i = 0; i < scope->children.count; i++) {
        find_runs(builder, scope->children.items[i]);
        join_run(builder, scope, scope->children.items[i]);
    }
    scope->work = describe_work(builder, scope);
}

// Scopes that do the same work have the same children, in the same order.
static void share_modules(Scope *repeat, const Scope *head) {
    repeat->module = head->module;
    for (int i = 0; i < repeat->children.count; i++)
        share_modules(repeat->children.items[i], head->children.items[i]);
}

static bool only_leads_on(const Scope *scope) {
    return !scope->first && scope->children.items[0]->repeats == scope->children.count;
}

static const char *extend(Arena *arena, const char *path, const Scope *scope) {
    const char *name = arena_printf(arena, "%s%s%s", path, *path ? "." : "", scope->name);
    return scope->repeats > 1 ? arena_printf(arena, "%s-%s", name, scope->last_number) : name;
}

// Adds `node` to the tree, and returns what its children start from.
static ModuleNode add_module(Builder *builder, Scope *scope, ModuleNode node) {
    long times = node.repeats / builder->tree.nodes.items[node.parent].repeats;
    if (times > 1)
        node.label = arena_printf(builder->arena, "%s (x%ld)", node.label, times);
    scope->module = builder->tree.nodes.count;
    LIST_PUSH(builder->arena, &builder->tree.nodes, node);
    return (ModuleNode){node.name, "", scope->module, node.depth + 1, node.repeats};
}

// `start` is the module that each child would be, less the child's own name and repeats.
static void add_children(Builder *builder, const Scope *scope, ModuleNode start) {
    for (int i = 0; i < scope->children.count; i++) {
        Scope *child = scope->children.items[i];
        if (child->head != child) {
            share_modules(child, child->head);
            continue;
        }
        ModuleNode node = start;
        node.name = extend(builder->arena, start.name, child);
        node.label = extend(builder->arena, start.label, child);
        node.repeats *= child->repeats;
        add_children(builder, child,
                     only_leads_on(child) ? node : add_module(builder, child, node));
    }
}

static Scope *add_kernel(Builder *builder, Scope *top, const Range *range) {
    Scope *scope = scope_at(builder, top, range->origin->scope);
    scope->first = scope->first ? scope->first : range;
    scope->flops += range->cost.flops;
    return scope;
}

ModuleTree modules_of_plan(Arena *arena, const Plan *plan, bool fold) {
    const Map empty = {.arena = arena};
    Builder builder = {arena, empty, empty, empty, empty, .tree.of_kernel = NULL};
    Scope *top = ARENA_NEW(arena, Scope, 1);
    Scope **scopes = ARENA_NEW(arena, Scope *, plan->ranges.count);
    for (int i = 0; i < plan->ranges.count; i++)
        scopes[i] = add_kernel(&builder, top, &plan->ranges.items[i]);
    if (fold)
        find_runs(&builder, top);

    LIST_PUSH(arena, &builder.tree.nodes, (ModuleNode){"(model)", "(model)", -1, 0, 1});
    add_children(&builder, top, (ModuleNode){"", "", .parent = 0, .depth = 1, .repeats = 1});
    builder.tree.of_kernel = ARENA_NEW(arena, int, plan->ranges.count);
    for (int i = 0; i < plan->ranges.count; i++)
        builder.tree.of_kernel[i] = scopes[i]->module;
    return builder.tree;
}
