/* The symbols that nodes mention. */
#ifndef IR_SYMBOLS_H
#define IR_SYMBOLS_H

#include "base/map.h"
#include "ir/graph.h"

/* A zeroed one is empty. */
typedef struct SymbolSet {
    VEC(const Expr *) symbols; /* in the order in which they were met */
    Map visited;               /* expressions, by id */
} SymbolSet;

/* Adds the symbols in the node's attributes, which are all that its results can have gained. */
void symbols_collect(SymbolSet *set, const Node *node);
void symbols_collect_expr(SymbolSet *set, const Expr *e);
/* The same for a set of the symbols defined so far. Returns one that the node lacks, or NULL. */
const Expr *symbols_first_undefined(SymbolSet *set, const Node *node);

#endif
