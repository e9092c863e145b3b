#include "opt/formulas.h"

#include <math.h>

enum {
    DEEPEST_FORMULA = 6
};

bool is_about(double number, double expected, const Value *value) {
    size_t size = dtype_size(value->type.dtype);
    double tolerance = size == 8 ? 1e-14 : size == 4 ? 1e-6 : 2e-3;
    return fabs(number - expected) <= tolerance * fabs(expected);
}

Value *beside_number(const Value *value, Function function, double *number) {
    if (!value_is_map(value, function))
        return NULL;
    Value *const *inputs = value->node->inputs;
    if (is_splat_number(inputs[1], number))
        return inputs[0];
    return function_commutes(function) && is_splat_number(inputs[0], number) ? inputs[1] : NULL;
}

Value *behind_scaling(Value *value, double *factor) {
    for (int depth = 0; depth < DEEPEST_FORMULA && value->use_count == 1; depth++) {
        double number = 0;
        bool divides = value_is_map(value, FN_DIV);
        Value *scaled = beside_number(value, divides ? FN_DIV : FN_MUL, &number);
        if (!scaled || !isnormal(number))
            break;
        *factor *= divides ? 1 / number : number;
        value = scaled;
    }
    return value;
}

static bool multiply(const Cubic *a, const Cubic *b, Cubic *result) {
    Cubic product = {{0}};
    for (int i = 0; i < COUNT_OF(a->at); i++) {
        for (int j = 0; j < COUNT_OF(b->at); j++) {
            if (i + j < COUNT_OF(product.at))
                product.at[i + j] += a->at[i] * b->at[j];
            else if (a->at[i] != 0 && b->at[j] != 0)
                return false;
        }
    }
    *result = product;
    return true;
}

/* Terms that cancel would hide an overflow or a loss of digits, so two never share a power. */
static bool add(Cubic *sum, const Cubic *term, double sign) {
    for (int i = 0; i < COUNT_OF(sum->at); i++) {
        if (sum->at[i] != 0 && term->at[i] != 0)
            return false;
        sum->at[i] += sign * term->at[i];
    }
    return true;
}

static bool read_polynomial(Value *value, const Value *x, int depth, Cubic *result) {
    *result = (Cubic){{0, value == x}};
    if (value == x || is_splat_number(value, &result->at[0]))
        return true;
    const Node *node = value->node;
    Cubic a;
    Cubic b = {{0}};
    if (depth == 0 || node->op != OP_MAP || !read_polynomial(node->inputs[0], x, depth - 1, &a) ||
        (node->input_count == 2 && !read_polynomial(node->inputs[1], x, depth - 1, &b)))
        return false;
    bool is_number = b.at[1] == 0 && b.at[2] == 0 && b.at[3] == 0;
    *result = a;
    switch (node->attrs.map.function) {
    case FN_NEG: return multiply(&a, &(Cubic){{-1}}, result);
    case FN_ADD: return add(result, &b, 1);
    case FN_SUB: return add(result, &b, -1);
    case FN_MUL: return multiply(&a, &b, result);
    case FN_DIV: return is_number && b.at[0] != 0 && multiply(&a, &(Cubic){{1 / b.at[0]}}, result);
    case FN_POW:
        return is_number && multiply(&a, &a, result) &&
               (b.at[0] == 2 || (b.at[0] == 3 && multiply(result, &a, result)));
    default: return false;
    }
}

bool as_polynomial(Value *value, const Value *x, Cubic *polynomial) {
    return read_polynomial(value, x, DEEPEST_FORMULA, polynomial);
}

bool is_polynomial(Value *value, const Value *x, Cubic expected) {
    Cubic found;
    if (!as_polynomial(value, x, &found))
        return false;
    for (int i = 0; i < COUNT_OF(found.at); i++)
        if (!is_about(found.at[i], expected.at[i], x))
            return false;
    return true;
}
