/* The losses of classifiers. */
#include "onnx/formula.h"
#include "onnx/operands.h"

enum {
    MEAN,
    SUM,
    NONE
};

static Value *total(Value *x) {
    const Ints axes = axis_range(0, value_rank(x));
    return build_reshape(build_reduce(REDUCE_SUM, x, &axes), &(Shape){0});
}

/* x[n, labels[n, d], d], where d stands for all axes after the classes. */
static Value *at_labels(Value *x, Value *labels) {
    Graph *graph = x->node->graph;
    int rank = value_rank(x);
    const Expr *inner = shape_product(graph->exprs, &x->type.shape, 2, rank);
    const Expr *row = expr_mul(value_dim(x, 1), inner);
    Value *rows = build_regroup(labels, 1, rank - 1, &(Shape){1, {inner}});
    Value *flat = add(multiply(positions_along(rows, 0), build_size(graph, row)),
                      add(multiply(rows, build_size(graph, inner)), positions_along(rows, 1)));
    Value *elements = build_reshape(x, &(Shape){1, {expr_mul(value_dim(x, 0), row)}});
    return build_reshape(build_gather(elements, flat, 0), &labels->type.shape);
}

static Value *loss_of(Call *call, Value *x) {
    Shape shape = {0};
    for (int axis = 0; axis < value_rank(x); axis++)
        if (axis != 1)
            shape_push(&shape, value_dim(x, axis));
    Value *labels = call_integers(call, 1, shape);
    const Attribute *ignored = call_attribute(call, "ignore_index", ATTRIBUTE_INT);
    Value *is_ignored = build_number(call->graph, DTYPE_BOOL, 0);
    if (ignored)
        is_ignored =
            build_binary(FN_EQUAL, labels,
                         build_scalar(call->graph, DTYPE_I64, (Scalar){.i = ignored->integer}));
    labels =
        checked_below(build_select(is_ignored, number_like(labels, 0), labels), value_dim(x, 1));
    Value *by_class = call_optional_shaped(call, 2, (Shape){1, {value_dim(x, 1)}});
    Value *weights = by_class ? build_gather(by_class, labels, 0) : number_like(x, 1);
    Value *zero = number_like(x, 0);
    Value *losses = multiply(build_unary(FN_NEG, at_labels(x, labels)), weights);
    losses = build_select(is_ignored, zero, losses);
    int reduction =
        call_choice(call, "reduction", (const char *const[]){"mean", "sum", "none", NULL});
    if (reduction != MEAN)
        return reduction == SUM ? total(losses) : losses;
    return divide(total(losses),
                  total(build_broadcast(build_select(is_ignored, zero, weights), &shape)));
}

static Value *read_scores(Call *call) {
    Value *x = call_float_input(call, 0);
    call_require(call, value_rank(x) >= 2, "the input needs a batch axis and a class axis");
    return x;
}

static Value *lower_likelihood(Call *call) {
    return loss_of(call, read_scores(call));
}

static Value *lower_cross_entropy(Call *call) {
    Value *logarithms = log_softmax(read_scores(call), 1);
    call_set_narrowed(call, 1, logarithms);
    return loss_of(call, logarithms);
}

const Operator loss_operators[] = {
    {"NegativeLogLikelihoodLoss", 12, lower_likelihood, WIDENED},
    {"SoftmaxCrossEntropyLoss", 12, lower_cross_entropy, WIDENED},
    {NULL},
};
