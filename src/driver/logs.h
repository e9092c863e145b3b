/* What the optimiser did, for a bundle's stats. */
#ifndef DRIVER_LOGS_H
#define DRIVER_LOGS_H

#include "opt/folding.h"
#include "opt/optimize.h"

/* Members of a JSON object, each ending in a comma. */
const char *logs_json(Context *ctx, const RewriteLog *rewrites, const FoldLog *folds);

#endif
