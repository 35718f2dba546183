#include "base/shape.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

bool shape_is_valid(const Shape *shape) {
    int64_t size = 1;
    for (int d = 0; d < shape->rank; d++)
        if (shape->dim[d] < 1 || __builtin_mul_overflow(size, shape->dim[d], &size))
            return false;
    return size <= MAX_ELEMENTS;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && memcmp(a->dim, b->dim, (size_t)a->rank * sizeof a->dim[0]) == 0;
}

int64_t shape_size(const Shape *shape) {
    int64_t size = 1;
    for (int d = 0; d < shape->rank; d++)
        size *= shape->dim[d];
    return size;
}

int64_t shape_back(const Shape *shape, int back) {
    return back <= shape->rank ? shape->dim[shape->rank - back] : 1;
}

bool shape_broadcast(const Shape *a, const Shape *b, Shape *out) {
    Shape both = {.rank = a->rank > b->rank ? a->rank : b->rank};
    for (int back = 1; back <= both.rank; back++) {
        int64_t left = shape_back(a, back), right = shape_back(b, back);
        if (left != right && left != 1 && right != 1)
            return false;
        both.dim[both.rank - back] = left == 1 ? right : left;
    }
    *out = both;
    return true;
}

const char *shape_text(Arena *arena, const Shape *shape) {
    Text text = {.arena = arena};
    text_put(&text, "[");
    for (int d = 0; d < shape->rank; d++)
        text_printf(&text, "%s%" PRId64, d ? ", " : "", shape->dim[d]);
    text_put(&text, "]");
    return text_string(&text);
}

Count count_bytes(Count elements, DType dtype) {
    return (elements * (Count)dtype_traits(dtype)->bits + 7) / 8;
}

const char *count_text(Arena *arena, Count count) {
    char digits[40];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + (int)(count % 10));
        count /= 10;
    } while (count);
    return arena_string(arena, digits + start, sizeof digits - start);
}
