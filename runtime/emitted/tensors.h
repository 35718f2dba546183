// TENSOR(type, name, region, offset in bytes) declares a tensor, and T(name) points at it. Its
// comment gives its sizes as it lies in memory, and which of the model's dimensions those are. A
// TRAINED parameter also has the offsets of AdamW's two moments, which lie as it does.
#define TENSOR(Type, name, region, offset) DECLARE(Type, at_##name, REGION_##region, offset)
#define TRAINED(name, offset, exp_avg, exp_avg_sq)    \
    DECLARE(float, at_##name, REGION_STORED, offset); \
    enum { m_of_##name = (exp_avg), v_of_##name = (exp_avg_sq) }
#define T(name) POINTER(at_##name)
#define WITH_MOMENTS(name) POINTER(at_##name), MOMENT(m_of_##name), MOMENT(v_of_##name)

// One identifier holds both its type and its address, since libtcc slows down with very many.
#define DECLARE(Type, at, region, offset) \
    struct at {                           \
        Type element;                     \
    };                                    \
    enum { at = (offset)*4L + (region) }
#define TYPE_OF(at) __typeof__(((struct at *)0)->element)
#define POINTER(at) ((TYPE_OF(at) *)(s->region[(at) % 4] + (at) / 4))
#define MOMENT(offset) ((float *)(s->region[REGION_STORED] + (offset)))
