/* Times a compiled model. */
#ifndef WORKFLOW_BENCH_H
#define WORKFLOW_BENCH_H

#include "bundle/prepared_run.h"

typedef struct BenchOptions {
    size_t runs; /* 0 is as many as take about a second */
    bool wants_json, wants_profile;
} BenchOptions;

const char *bench_report(Context *ctx, Runner *runner, const Tensor *inputs, BenchOptions options);

#endif
