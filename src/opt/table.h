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

/* Where a rule applies to a graph that is to be exported. */
typedef enum Export {
    EXPORT_ALWAYS,
    EXPORT_UNSHARED, /* not where it builds nodes anew that another reader still needs */
    EXPORT_NEVER     /* it helps only our kernels */
} Export;

typedef struct Rule {
    const char *name;
    Rewrite *rewrite; /* NULL for the merging of duplicates, which has state */
    uint64_t ops;     /* a bit for each op that it looks at */
    Phase first_phase;
    Export export;
} Rule;

/* Of those that apply to a node, the first wins. They end at a NULL name. */
extern const Rule rewrite_rules[];

#endif
