// What layout.c shares with the anchors' own layout rules in anchor.c.
#ifndef STEPC_LAYOUT_H
#define STEPC_LAYOUT_H

#include "codegen/lower/lowering.h"

// The order that a node's readers would like it in.
typedef struct {
    bool given;
    Order order;
} Hint;

typedef struct {
    Order order;
    DimSet rows, cols; // as in Kernel
} AnchorLayout;

// Says in `hints`, by node id, how the anchor would like its inputs.
void anchor_hint(const Node *node, Hint *hints);

// Replaces the inputs that the anchor's primitive cannot read with copies, and lays out its result.
AnchorLayout anchor_layout(Lowering *low, Node *node, Hint hint);

// Replaces one input with a dense copy in the given order.
void layout_copy_input(Lowering *low, Node *node, int input, Order order);

#endif
