/* Casts that change nothing, or that one cast can stand for. */
#include "opt/rules.h"

Value *drop_idle_cast(Node *node) {
    return node->attrs.map.to == node->inputs[0]->type.dtype ? node->inputs[0] : NULL;
}

/* How many bits of a whole number's magnitude the type keeps. */
static int whole_bits(DType dtype) {
    switch (dtype) {
    case DTYPE_BOOL: return 1;
    case DTYPE_BF16: return 8;
    case DTYPE_F16: return 11;
    case DTYPE_F32: return 24;
    case DTYPE_F64: return 53;
    default: return 8 * (int)dtype_size(dtype) - dtype_is(dtype, CLASS_SIGNED);
    }
}

static bool holds_every(DType wide, DType narrow) {
    if (dtype_is(narrow, CLASS_FLOAT))
        return wide == narrow ||
               (dtype_is(wide, CLASS_FLOAT) && dtype_size(wide) > dtype_size(narrow));
    return whole_bits(wide) >= whole_bits(narrow) &&
           (!dtype_is(narrow, CLASS_SIGNED) || dtype_is(wide, CLASS_SIGNED | CLASS_FLOAT));
}

Value *merge_casts(Node *node) {
    const Value *between = node->inputs[0];
    if (node->attrs.map.function != FN_CAST || !value_is_map(between, FN_CAST))
        return NULL;
    Value *x = between->node->inputs[0];
    DType to = node->attrs.map.to;
    /* A float that is too large for an integer type saturates, where an integer would wrap. */
    bool would_wrap = !is_float(x) && is_float(between) && dtype_is(to, CLASS_INTEGER) &&
                      !holds_every(to, x->type.dtype);
    return holds_every(between->type.dtype, x->type.dtype) && !would_wrap ? build_cast(x, to)
                                                                          : NULL;
}
