/* What a compilation came to, as the JSON of a bundle's manifest. */
#ifndef REPORT_STATS_H
#define REPORT_STATS_H

#include "loop/program.h"

typedef struct OperationCount {
    const char *name;
    int count;
} OperationCount;

typedef VEC(OperationCount) OperationCounts;

/* The nodes that compute at run time, by op or by a map's function, commonest first. */
OperationCounts stats_count_operations(const Graph *graph);
/* The program must be planned. A bound that equals `open_bound` is marked as assumed. `more` is
 * further members, each ending in a comma. */
const char *stats_json(const Program *program, const char *name, OperationCounts operations,
                       int64_t open_bound, const char *more);

#endif
