/* Checks compiled code against the interpreter or known outputs, and finds where it goes wrong. */
#ifndef WORKFLOW_VERIFY_H
#define WORKFLOW_VERIFY_H

#include "bundle/prepared_run.h"
#include "driver/pipeline.h"

typedef struct Verification {
    Runner *runner;
    const Source *source; /* what the runner's bundle was compiled from; not a graph */
    const CompileOptions *options;
    const Tensor *inputs;
    const Tensor *expected; /* NULL asks the interpreter */
    double tolerance;
} Verification;

/* Returns whether every output agrees. */
bool verify_model(Text *report, const Verification *verification);

#endif
