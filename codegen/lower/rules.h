// What a target says before a plan is made: how its primitives want their operands laid out, and
// what it can fuse. So a plan's kernels and buffers are the target's own, and it changes none.
#pragma once

#include "codegen/lower/view.h"
#include "codegen/plan.h"

typedef struct Lowering Lowering;
typedef struct Kernel Kernel;

// The order that a node's readers would like it in.
typedef struct {
    bool given;
    Order order;
    bool passes_reshape; // it is row-major, and worth having so before a reshape too
    bool is_factor;      // of a matmul, on a target that pads those
} Hint;

// Tensor cores want the sides of a matrix to be multiples of this.
enum { PADDED_SIDE = 8 };

// Which sides of a buffer are rounded up to such a multiple.
typedef struct {
    bool columns; // zeros follow each row, and whatever writes the rows writes those too
    bool rows;    // of a matrix. They are zeros after a leaf, and can hold anything elsewhere.
} Padding;

typedef struct {
    Order order;
    DimSet rows, cols; // as in Kernel
    Padding padding;
} AnchorLayout;

typedef struct {
    // Optional: says in `hints`, by node id, how the anchor would like its inputs.
    void (*hint)(const Node *node, Hint *hints);

    // Replaces the inputs that the primitive cannot read with copies, and lays out its result.
    AnchorLayout (*lay_out)(Lowering *low, Node *node, Hint hint);

    // Optional: the order of a further result, which is otherwise row-major.
    Order (*further_order)(const Node *result);
} LayoutRule;

// Those that a target can choose from.
extern const LayoutRule layout_matmul, layout_matmul_or_list, layout_expert_matmul,
    layout_expert_outer, layout_attention, layout_window, layout_rows, layout_take,
    layout_take_grad, layout_collective;

// By node id.
Hint *layout_collect_hints(const Lowering *low);

// Replaces one input with a dense copy in the given order.
void layout_copy_input(Lowering *low, Node *node, int input, Order order);

typedef struct {
    const LayoutRule *layout;
    bool stores_result;    // the primitive writes it to memory, where the epilogue then reads it
    bool applies_epilogue; // unless the primitive does that too, and the result has no other reader
} AnchorRule;

// What may share a kernel. With all zeros, nothing does.
typedef struct {
    bool epilogues;     // a map, or a reduction along rows, with the op that makes its input
    bool reductions;    // any other reduction too
    bool updates;       // a parameter's update with its gradient
    bool scatters;      // a lookup's gradient with the product that it is added to
    bool small_updates; // the updates of small parameters with each other
} Fusion;

struct TargetRules {
    AnchorRule (*anchor)(Op op);
    Fusion fusion;

    // The rest is optional.
    bool (*admits)(const Lowering *low, const Kernel *kernel, const Node *node); // narrows `fusion`
    bool pads;          // the factors of matmuls
    bool keeps_softmax; // as in Graph

    // If its products round fp32 as they read it: whether an anchor can read that input narrow.
    // Nothing then has to be narrow, and a master weight needs no copy.
    bool (*reads_narrow)(const Node *anchor, int input);

    // Completes the plan with what only the target's code shows: launches and work space.
    void (*survey)(Plan *plan);
};
