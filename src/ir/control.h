/* Builds branches and loops. Between a begin and its end, new nodes join the region. */
#ifndef IR_CONTROL_H
#define IR_CONTROL_H

#include "ir/graph.h"

enum {
    DEEPEST_REGION = 64
};

/* More turns than any run will take: for a loop that only its condition ends. */
#define ENDLESS ((int64_t)1 << 48)

typedef struct Loop {
    Node *opener;
    const Expr *turn;  /* 0, 1, 2... A slice or an update that starts at it costs nothing */
    ValueList carried; /* each value as this turn finds it */
    int position;      /* of the opener among the nodes */
    Node *outside;     /* the region in which its results will be read */
} Loop;

/* Runs at most `turns` times. If `is_conditional`, the first value is a rank-0 bool, and the loop
 * ends at a turn that finds it false. */
Loop loop_begin(Graph *graph, const Expr *turns, Value *const *initial, int count,
                bool is_conditional);
/* One more value, whose initial value is the same in every turn. Returns it as a turn finds it. */
Value *loop_carry(Loop *loop, Value *initial);
/* `next` have the types of the initial values. Returns the values after the last turn. One that is
 * an update of its carried value, which nothing else reads, is written in place. */
Value **loop_end(const Loop *loop, Value *const *next);

/* Opens a region that runs if the rank-0 bool equals `when`. */
Node *branch_begin(Value *condition, bool when);
/* Returns the yield. The graph's current region need not be the branch. */
Node *branch_end(Node *opener, Value *const *values, int count);
/* The values of whichever ran, of two branches on opposite sides of one condition. */
Value **build_join(Node *if_true, Node *if_false);

#endif
