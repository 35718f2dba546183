#include "codegen/lower/allocator.h"

enum { CANDIDATES = 32 }; // looked at in one bin

static int bin_of(int64_t size) {
    return 63 - __builtin_clzll((uint64_t)size);
}

static void enter_bin(Allocator *allocator, Block *block) {
    block->free = true;
    block->link = &allocator->bins[bin_of(block->size)];
    block->next_free = *block->link;
    if (block->next_free)
        block->next_free->link = &block->next_free;
    *block->link = block;
}

static void leave_bin(Block *block) {
    block->free = false;
    *block->link = block->next_free;
    if (block->next_free)
        block->next_free->link = block->link;
}

static Block *best_fit(const Allocator *allocator, int64_t size) {
    Block *best = NULL;
    for (int bin = bin_of(size); bin < COUNT_OF(allocator->bins) && !best; bin++) {
        Block *block = allocator->bins[bin];
        for (int seen = 0; block && seen < CANDIDATES; seen++, block = block->next_free)
            if (block->size >= size && (!best || block->size < best->size))
                best = block;
    }
    return best;
}

static Block *insert_after(Allocator *allocator, Block *before, int64_t offset, int64_t size) {
    Block *block = ARENA_NEW(allocator->arena, Block, 1);
    *block = (Block){.offset = offset, .size = size, .before = before};
    if (before) {
        block->after = before->after;
        before->after = block;
    }
    *(block->after ? &block->after->before : &allocator->top) = block;
    return block;
}

// With no hole large enough the arena grows, taking in any hole at its top.
Block *allocator_take(Allocator *allocator, int64_t size) {
    Block *block = best_fit(allocator, size), *top = allocator->top;
    if (!block && top && top->free)
        block = top;
    if (block)
        leave_bin(block);
    else
        block = insert_after(allocator, top, allocator->size, size);
    if (block->size > size)
        enter_bin(allocator,
                  insert_after(allocator, block, block->offset + size, block->size - size));
    block->size = size;
    if (block->offset + size > allocator->size)
        allocator->size = block->offset + size;
    return block;
}

static void absorb_next(Allocator *allocator, Block *block) {
    block->size += block->after->size;
    block->after = block->after->after;
    *(block->after ? &block->after->before : &allocator->top) = block;
}

void allocator_give_back(Allocator *allocator, Block *block) {
    if (block->after && block->after->free) {
        leave_bin(block->after);
        absorb_next(allocator, block);
    }
    if (block->before && block->before->free) {
        block = block->before;
        leave_bin(block);
        absorb_next(allocator, block);
    }
    enter_bin(allocator, block);
}
