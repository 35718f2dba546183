// Writes one kernel as a C function. c_kernel.c has its loops, c_calls.c and c_anchor.c the calls
// inside them, and c_operand.c the arguments of those.
#ifndef STEPC_C_WRITER_H
#define STEPC_C_WRITER_H

#include "codegen/c/shared.h"
#include "codegen/cpu/schedule.h"

typedef struct {
    Code code;
    Arena *arena;
    const CpuSchedule *cpu;
    const Lowering *low;
    const Kernel *kernel;
    const Tiling *tiling;

    // The tile that calls are being written for, as C expressions.
    const char *start[MAX_RANK + 2]; // along each axis; NULL for 0
    const char *rows, *cols;
    const char *strip_row, *strip_col; // where it starts within its job's block; NULL for 0
} Writer;

// A tile as a primitive takes it.
typedef struct {
    const char *pointer;
    int64_t row, col;
} Operand;

void c_write_kernel(Text *out, const CpuSchedule *cpu, const Kernel *kernel);

void c_write_anchor(Writer *w, const Node *node);
void c_write_take_grad(Writer *w, const Node *node);
void c_start_product(Writer *w, const Node *node);
void c_write_matmul(Writer *w, const Node *node);
void c_write_expert_matmul(Writer *w, const Node *node);
void c_write_expert_outer(Writer *w, const Node *node);
void c_declare_slide(Writer *w, const Node *node);
void c_write_window(Writer *w, const Node *node);
void c_declare_heads(Writer *w, const Node *node);
void c_write_attention(Writer *w, const Node *node);
void c_write_step(Writer *w, int index);

// "tile_add", "tile_add_long"
const char *c_primitive(const Writer *w, const char *name, const Node *result);

// The current tile of a view over the domain, counted from `base`.
Operand c_operand_from(const Writer *w, const char *base, const View *view);

// The same, in the view's own buffer.
Operand c_view_operand(const Writer *w, const View *view);

// The first element of a node that is in memory.
const char *c_origin(const Writer *w, const Node *node);

// The current tile of a step or of its input, wherever it is kept.
Operand c_operand(const Writer *w, const Node *node);

// "pointer, row, col"
const char *c_arguments(const Writer *w, Operand operand);

// The first row and column of the current tile.
const char *c_first_row(const Writer *w);
const char *c_first_col(const Writer *w);

#endif
