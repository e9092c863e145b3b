/* Operations on each element alone. */
#include "operations/operation.h"

static Value *compute_map(const Application *use) {
    Value *operands[MAX_ARITY] = {NULL};
    for (int i = 0; i < use->tensor_count && i < MAX_ARITY; i++)
        operands[i] = use_read(use, i);
    return build_map((Function)use->operation->variant, operands);
}

static Value *compute_cast(const Application *use) {
    int64_t dtype = use_integer(use, 0, 0);
    use_require(use, dtype_is_valid(dtype), "that is no element type");
    return build_cast(use_read(use, 0), (DType)dtype);
}

static Value *compute_clamp(const Application *use) {
    Value *x = use_read(use, 0);
    x = build_binary(FN_MAX, x, use_read(use, 1));
    return build_binary(FN_MIN, x, use_read(use, 2));
}

#define MAP(name, signature, count, function)                                                      \
    { name, signature, count, count, 0, 0, compute_map, NULL, FN_##function, true }
#define UNARY(name, function) MAP(name, "x", 1, function)
#define BINARY(name, function) MAP(name, "a, b", 2, function)

const Operation elementwise_operations[] = {
    {"cast", "x; dtype", 1, 1, 1, 1, compute_cast, .keeps_order = true},
    UNARY("neg", NEG),
    UNARY("abs", ABS),
    UNARY("sign", SIGN),
    UNARY("floor", FLOOR),
    UNARY("ceil", CEIL),
    UNARY("round", ROUND),
    UNARY("sqrt", SQRT),
    UNARY("exp", EXP),
    UNARY("log", LOG),
    UNARY("tanh", TANH),
    UNARY("erf", ERF),
    UNARY("sigmoid", SIGMOID),
    UNARY("gelu", GELU),
    UNARY("gelu_tanh", GELU_TANH),
    UNARY("silu", SILU),
    UNARY("hard_swish", HARD_SWISH),
    UNARY("sin", SIN),
    UNARY("cos", COS),
    UNARY("asin", ASIN),
    UNARY("acos", ACOS),
    UNARY("atan", ATAN),
    UNARY("not", NOT),
    BINARY("add", ADD),
    BINARY("sub", SUB),
    BINARY("mul", MUL),
    BINARY("div", DIV),
    BINARY("mod", MOD),
    BINARY("fmod", FMOD),
    BINARY("pow", POW),
    BINARY("minimum", MIN),
    BINARY("maximum", MAX),
    BINARY("log_add_exp", LOG_ADD_EXP),
    BINARY("equal", EQUAL),
    BINARY("less", LESS),
    BINARY("less_equal", LESS_EQUAL),
    BINARY("and", AND),
    BINARY("or", OR),
    BINARY("xor", XOR),
    BINARY("shift_left", SHIFT_LEFT),
    BINARY("shift_right", SHIFT_RIGHT),
    {"clamp", "x, low, high", 3, 3, 0, 0, compute_clamp, .keeps_order = true},
    MAP("where", "condition, a, b", 3, SELECT),
    {NULL},
};
