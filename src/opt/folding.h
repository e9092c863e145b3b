/* Decides which constant sub-graphs become stored constants, and which are left for run time. */
#ifndef OPT_FOLDING_H
#define OPT_FOLDING_H

#include "ir/graph.h"

/* A value that is computed from constants, and read at run time. */
typedef struct Fold {
    const char *origin; /* never NULL */
    const char *op;
    int64_t bytes;
    int64_t growth; /* its share of what the stored constants grow by; negative if they shrink */
    const char *objection; /* why the policy would decline it, or NULL */
} Fold;

typedef struct FoldPolicy {
    int64_t limit; /* the most that the stored constants may grow, in bytes */
    /* If set, it has the last word on each fold. */
    bool (*decide)(void *user, const Fold *fold);
    void *user;
} FoldPolicy;

typedef struct FoldLog {
    int64_t accepted, growth;
    VEC(Fold) declined;
} FoldLog;

/* The bytes of the constants that a sorted graph stores. */
int64_t graph_constant_bytes(const Graph *graph);
/* The last change to a sorted graph's constants: no rewrite may follow. Afterwards the graph is
 * sorted and `is_folded`. A large result is a constant with a recipe, for interp_constant. */
FoldLog fold_graph(Graph *graph, const FoldPolicy *policy);

#endif
