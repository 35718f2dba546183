// TENSOR(type, name, region, offset in bytes) declares a tensor, and T(name) points at it. The
// comment gives its sizes as it lies in memory, and which of the model's dimensions those are.
#define TENSOR(Type, name, region, offset) \
    typedef Type type_of_##name;           \
    enum { region_of_##name = REGION_##region, offset_of_##name = (offset) }
#define T(name) ((type_of_##name *)(s->region[region_of_##name] + offset_of_##name))
