/* A run: stored maps, views, concats and updates that follow each other with no other step between.
 * They become a step each, or else a few nests with many stores, whichever seems faster. */
#ifndef FUSE_RUN_H
#define FUSE_RUN_H

#include "fuse/fuser.h"

typedef struct Run {
    Fuser *fuser;
    int first; /* the position in the graph of its first node */
    NodeList members;
    bool *is_member, *escapes; /* by value */
} Run;

Run run_create(Fuser *fuser);
/* Returns false for a node that needs a step of another kind. */
bool run_try_to_add(Run *run, Node *node, int position);
/* Adds the steps of the run, whose nodes lie before `end`, and empties it. `stores` are OP_STOREs,
 * which may come only with the last. */
void run_flush(Run *run, int end, const NodeList *stores);

#endif
