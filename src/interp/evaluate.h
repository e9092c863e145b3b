/* How the interpreter evaluates each op that is not a composite. */
#ifndef INTERP_EVALUATE_H
#define INTERP_EVALUATE_H

#include "interp/sizes.h"
#include "interp/view.h"

typedef struct Call {
    Context *ctx;
    const Node *node;
    Sizes *sizes;
    const View *inputs;
} Call;

/* Fills a result that is dense and not empty. */
typedef void Evaluator(const Call *call, const View *result);

Evaluator evaluate_iota, evaluate_size, evaluate_map, evaluate_reduce, evaluate_scan;
Evaluator evaluate_reshape, evaluate_pad, evaluate_concat, evaluate_gather, evaluate_update,
    evaluate_scatter;
Evaluator evaluate_sort, evaluate_suppress;
Evaluator evaluate_matmul, evaluate_conv, evaluate_pool;

/* The result of a view op in its operand's memory; false if only a copy will do. */
bool evaluate_in_place(const Call *call, const Ints *sizes, View *result);

#endif
