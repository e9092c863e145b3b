/* The table of rules. */
#ifndef OPT_TABLE_H
#define OPT_TABLE_H

#include "opt/rules.h"

/* A rule applies from its phase on. Later ones would pull apart what earlier ones look for. */
typedef enum Phase {
    PHASE_PATTERNS,
    PHASE_LAYERS,
    PHASE_SIBLINGS,
    PHASE_END
} Phase;

typedef struct Rule {
    const char *name;
    Rewrite *rewrite; /* NULL for the merging of duplicates, which has state */
    uint64_t ops;     /* a bit for each op that it looks at */
    Phase first_phase;
    bool is_private; /* helps our kernels, but not the runtime that takes an export */
} Rule;

/* Of those that apply to a node, the first wins. They end at a NULL name. */
extern const Rule rewrite_rules[];

#endif
