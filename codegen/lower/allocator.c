#include "codegen/lower/allocator.h"

enum { CANDIDATES = 32 }; // looked at in one bin

static int bin_of(int64_t size) {
    return 63 - __builtin_clzll((uint64_t)size);
}

static void enter_bin(Allocator *allocator, Extent *extent) {
    extent->free = true;
    extent->link = &allocator->bins[bin_of(extent->size)];
    extent->next_free = *extent->link;
    if (extent->next_free)
        extent->next_free->link = &extent->next_free;
    *extent->link = extent;
}

static void leave_bin(Extent *extent) {
    extent->free = false;
    *extent->link = extent->next_free;
    if (extent->next_free)
        extent->next_free->link = extent->link;
}

static Extent *best_fit(const Allocator *allocator, int64_t size) {
    Extent *best = NULL;
    for (int bin = bin_of(size); bin < COUNT_OF(allocator->bins) && !best; bin++) {
        Extent *extent = allocator->bins[bin];
        for (int seen = 0; extent && seen < CANDIDATES; seen++, extent = extent->next_free)
            if (extent->size >= size && (!best || extent->size < best->size))
                best = extent;
    }
    return best;
}

static Extent *insert_after(Allocator *allocator, Extent *before, int64_t offset, int64_t size) {
    Extent *extent = ARENA_NEW(allocator->arena, Extent, 1);
    *extent = (Extent){.offset = offset, .size = size, .before = before};
    if (before) {
        extent->after = before->after;
        before->after = extent;
    }
    *(extent->after ? &extent->after->before : &allocator->top) = extent;
    return extent;
}

// With no hole large enough the arena grows, taking in any hole at its top.
Extent *allocator_take(Allocator *allocator, int64_t size) {
    Extent *extent = best_fit(allocator, size), *top = allocator->top;
    if (!extent && top && top->free)
        extent = top;
    if (extent)
        leave_bin(extent);
    else
        extent = insert_after(allocator, top, allocator->size, size);
    if (extent->size > size)
        enter_bin(allocator,
                  insert_after(allocator, extent, extent->offset + size, extent->size - size));
    extent->size = size;
    if (extent->offset + size > allocator->size)
        allocator->size = extent->offset + size;
    return extent;
}

static void absorb_next(Allocator *allocator, Extent *extent) {
    extent->size += extent->after->size;
    extent->after = extent->after->after;
    *(extent->after ? &extent->after->before : &allocator->top) = extent;
}

void allocator_give_back(Allocator *allocator, Extent *extent) {
    if (extent->after && extent->after->free) {
        leave_bin(extent->after);
        absorb_next(allocator, extent);
    }
    if (extent->before && extent->before->free) {
        extent = extent->before;
        leave_bin(extent);
        absorb_next(allocator, extent);
    }
    enter_bin(allocator, extent);
}
