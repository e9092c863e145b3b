/* Says why a run failed. */
#ifndef BUNDLE_OUTCOME_H
#define BUNDLE_OUTCOME_H

#include "bundle/runner.h"
#include "ir/type.h"

/* Each of the run's `inputs` suits its port. */
_Noreturn void outcome_fail(Context *ctx, const Bundle *bundle, const Tensor *inputs,
                            Outcome outcome);

#endif
