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

#endif
