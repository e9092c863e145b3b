/* Runs a loaded bundle from any number of threads. It takes no lock, so a fork can come at any
 * time. */
#ifndef BUNDLE_RUNNER_H
#define BUNDLE_RUNNER_H

#include "bundle/bundle.h"
#include "ir/type.h"

typedef struct Runner Runner;

/* What one run needs to itself: an arena and, for several threads, a pool. */
typedef struct Session {
    tsb_call call;
    tsb_tensor *inputs, *outputs; /* the call's, for the taker to fill in */
} Session;

/* It lasts as long as the context. `threads` is at most the bundle's max_threads; 0 is that many.
 */
Runner *runner_create(Context *ctx, const Bundle *bundle, size_t threads);
const tsb_model *runner_model(const Runner *runner);
size_t runner_threads(const Runner *runner);

/* An idle session, or else a new one. NULL when there is no memory. */
Session *runner_take(Runner *runner);
void session_release(Session *session);
/* Fails with what a status other than TSB_OK means. */
_Noreturn void runner_fail(Context *ctx, const Runner *runner, tsb_status status);

/* A call on copies of `inputs`, which must have the ports' types and ranks. It can be run many
 * times, and holds its session until `release` runs or the context ends. */
typedef struct PreparedRun {
    Runner *runner;
    tsb_call call;
    Tensor *outputs;
    Cleanup *release;
} PreparedRun;

PreparedRun runner_prepare(Context *ctx, Runner *runner, const Tensor *inputs);
void prepared_run(Context *ctx, const PreparedRun *run);
/* Prepares and runs once, and returns the outputs. */
Tensor *runner_evaluate(Context *ctx, Runner *runner, const Tensor *inputs);

#endif
