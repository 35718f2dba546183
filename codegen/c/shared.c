#include "codegen/c/shared.h"

const char *c_type(const Node *node) {
    return node->dtype == DTYPE_INT64 ? "long" : "float";
}

const char *c_variable(Arena *arena, const Node *node) {
    static const char *const leaves[] = {"input", "param", "buffer", "moment", "literal"};
    const char *kind = node->op == OP_LEAF ? leaves[node->attr.leaf->kind] : ir_node_name(node);
    return arena_printf(arena, "%s_%d", kind, node->id);
}

const char *c_place(Arena *arena, const Node *node) {
    if (!node->origin)
        return "\"\"";
    Place place = node->origin->place;
    return c_string(arena, arena_printf(arena, "%s:%d", place.source->path, place.line));
}

const char *c_kernel_name(Arena *arena, const Kernel *kernel) {
    return arena_printf(arena, "k%d_%s", kernel->number, ir_node_name(kernel->ops.items[0]));
}

void c_write_heading(Code *code, const Kernel *kernel) {
    Arena *arena = code->out->arena;
    const Origin *origin = kernel->ops.items[0]->origin;
    if (origin)
        code_line(code, "// %s:%d: %s", c_comment(arena, origin->place.source->path),
                  origin->place.line, c_comment(arena, place_line_text(arena, origin->place)));
    bool scoped = origin && *origin->scope;
    code_line(code, "// %s%s%s, over %s: %s", phase_name(kernel->phase), scoped ? " of " : "",
              scoped ? c_comment(arena, origin->scope) : "", shape_text(arena, &kernel->domain),
              c_comment(arena, kernel_ops_text(arena, kernel)));
}

const char *c_constant(Arena *arena, const Node *node) {
    return node->dtype == DTYPE_INT64 ? c_long(arena, node->attr.integer)
                                      : c_float(arena, node->attr.real);
}

const char *c_region(const Buffer *buffer) {
    return buffer->storage == STORAGE_STORED  ? "STORED"
           : buffer->storage == STORAGE_INPUT ? "INPUT"
                                              : "ARENA";
}
