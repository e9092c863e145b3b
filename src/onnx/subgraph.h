/* The sub-graphs of If, Loop, Scan and SequenceMap. */
#ifndef ONNX_SUBGRAPH_H
#define ONNX_SUBGRAPH_H

#include "onnx/operator.h"

const ProtoModel *call_subgraph(Call *call, const char *name);
/* Lowers its nodes into the graph's current region, and returns its outputs. */
ItemList lower_subgraph(Call *call, const ProtoModel *subgraph, const ItemList *inputs);

typedef struct Attempt {
    tsm_status status;
    const char *message;
} Attempt;

/* Runs `body`. If that finds the model invalid or unsupported, it takes back all that was built. */
Attempt call_attempt(Call *call, void (*body)(Context *ctx, void *data), void *data);
_Noreturn void fail_as(const Call *call, Attempt attempt);

/* The tensors of the items in one list; and items like `like` made of such a list. */
ValueList flatten_items(Context *ctx, const ItemList *items);
ItemList items_like(Context *ctx, const ItemList *like, Value *const *values);
/* Whether they are alike but for the sizes of their tensors. */
bool items_correspond(Context *ctx, const ItemList *a, const ItemList *b);

/* A bool of one element, as rank 0. */
Value *call_condition(const Call *call, Value *value);
/* 0 or 1 if it is known at compile time; otherwise -1. */
int known_truth(Value *condition);

#endif
