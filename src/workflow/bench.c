#include "workflow/bench.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

enum {
    WARM_UP_SHARE = 5, /* a fifth of the runs, or of the second */
    FEWEST_RUNS = 5,
    MOST_RUNS = 100000,
    MOST_PROFILE_SAMPLES = 1 << 22
};

/* In seconds. */
typedef struct Spread {
    double least, low, median, high, greatest; /* low and high are the 10th and 90th percentiles */
} Spread;

typedef struct Timing {
    const Runner *runner;
    size_t runs;
    Spread whole;
    double *kernels; /* each one's median, or NULL */
    double kernels_total;
} Timing;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static Spread spread_of(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, ascending);
    size_t last = count - 1;
    return (Spread){samples[0], samples[last / 10], (samples[last / 2] + samples[count / 2]) / 2,
                    samples[last - last / 10], samples[last]};
}

/* Returns how many runs to time. */
static size_t warm_up(Context *ctx, const PreparedRun *run, size_t wanted) {
    double start = now();
    size_t runs = 0;
    do {
        prepared_run(ctx, run);
        runs++;
    } while (now() - start < 1.0 / WARM_UP_SHARE && (!wanted || runs < wanted / WARM_UP_SHARE));
    return wanted ? wanted
                  : (size_t)fmin(fmax((double)runs / (now() - start), FEWEST_RUNS), MOST_RUNS);
}

static Spread time_whole(Context *ctx, const PreparedRun *run, size_t runs) {
    double *samples = NEW_ARRAY(ctx, double, runs);
    for (size_t i = 0; i < runs; i++) {
        double start = now();
        prepared_run(ctx, run);
        samples[i] = now() - start;
    }
    return spread_of(samples, runs);
}

static void note_time(void *marks, size_t kernel) {
    ((double *)marks)[kernel] = now();
}

/* In runs of their own, so that reading the clock does not count against the whole. */
static void time_kernels(Context *ctx, PreparedRun run, Timing *timing) {
    size_t count = runner_model(run.runner)->kernel_count;
    size_t most = MOST_PROFILE_SAMPLES / (count + 1) + 1;
    size_t runs = timing->runs < most ? timing->runs : most;
    double *marks = NEW_ARRAY(ctx, double, count + 1);
    double *samples = NEW_ARRAY(ctx, double, count *runs);
    run.call.observe = note_time;
    run.call.observer = marks;
    for (size_t i = 0; i < runs; i++) {
        prepared_run(ctx, &run);
        for (size_t k = 0; k < count; k++)
            samples[k * runs + i] = marks[k + 1] - marks[k];
    }
    timing->kernels = NEW_ARRAY(ctx, double, count);
    for (size_t k = 0; k < count; k++) {
        timing->kernels[k] = spread_of(samples + k * runs, runs).median;
        timing->kernels_total += timing->kernels[k];
    }
}

static double ratio(double amount, double seconds) {
    return seconds > 0 ? amount / seconds : 0;
}

static double whole_gflops(const Timing *timing) {
    const tsb_model *model = runner_model(timing->runner);
    double flops = 0;
    for (size_t k = 0; k < model->kernel_count; k++)
        flops += model->kernels[k]->flops;
    return ratio(flops / 1e9, timing->whole.median);
}

static void write_profile_json(Text *json, const Timing *timing) {
    const tsb_model *model = runner_model(timing->runner);
    text_puts(json, ",\n  \"profile\": [");
    for (size_t k = 0; k < model->kernel_count; k++) {
        const tsb_kernel *kernel = model->kernels[k];
        double seconds = timing->kernels[k];
        text_printf(json, "%s\n    {\"name\": ", k ? "," : "");
        text_json_string(json, kernel->name);
        text_printf(json,
                    ", \"kind\": \"%s\", \"ms\": %.6g, \"share\": %.6g, \"gflops\": %.6g, "
                    "\"gb_per_s\": %.6g}",
                    kernel->kind, 1e3 * seconds, ratio(seconds, timing->kernels_total),
                    ratio(kernel->flops / 1e9, seconds), ratio(kernel->bytes / 1e9, seconds));
    }
    text_puts(json, "\n  ]");
}

static void write_json(Text *json, const Timing *timing) {
    const tsb_model *model = runner_model(timing->runner);
    const Spread *whole = &timing->whole;
    text_printf(json, "{\n  \"name\": \"%s\",\n  \"target\": \"%s\",\n", model->name,
                model->target);
    text_printf(json, "  \"threads\": %zu,\n  \"runs\": %zu,\n", runner_threads(timing->runner),
                timing->runs);
    text_printf(json, "  \"median_ms\": %.6g,\n", 1e3 * whole->median);
    text_printf(json, "  \"min_ms\": %.6g,\n  \"p10_ms\": %.6g,\n", 1e3 * whole->least,
                1e3 * whole->low);
    text_printf(json, "  \"p90_ms\": %.6g,\n  \"max_ms\": %.6g,\n", 1e3 * whole->high,
                1e3 * whole->greatest);
    text_printf(json, "  \"gflops\": %.6g", whole_gflops(timing));
    if (timing->kernels)
        write_profile_json(json, timing);
    text_puts(json, "\n}\n");
}

static void write_profile(Text *text, const Timing *timing) {
    const tsb_model *model = runner_model(timing->runner);
    text_printf(text, "%4s  %-10s %10s %7s %9s %8s  %s\n", "#", "kind", "ms", "share", "GFLOP/s",
                "GB/s", "node");
    for (size_t k = 0; k < model->kernel_count; k++) {
        const tsb_kernel *kernel = model->kernels[k];
        double seconds = timing->kernels[k];
        text_printf(text, "%4zu  %-10s %10.4f %6.1f%% %9.1f %8.1f  ", k, kernel->kind,
                    1e3 * seconds, 100 * ratio(seconds, timing->kernels_total),
                    ratio(kernel->flops / 1e9, seconds), ratio(kernel->bytes / 1e9, seconds));
        text_json_string(text, kernel->name);
        text_puts(text, "\n");
    }
    text_puts(text, "\n");
}

static void write_text(Text *text, const Timing *timing) {
    const tsb_model *model = runner_model(timing->runner);
    const Spread *whole = &timing->whole;
    size_t threads = runner_threads(timing->runner);
    if (timing->kernels)
        write_profile(text, timing);
    text_printf(text, "%s on %s, %zu thread%s, %zu run%s\n", model->name, model->target, threads,
                threads == 1 ? "" : "s", timing->runs, timing->runs == 1 ? "" : "s");
    text_printf(text, "median %.4g ms (min %.4g, p10 %.4g, p90 %.4g, max %.4g), %.1f GFLOP/s\n",
                1e3 * whole->median, 1e3 * whole->least, 1e3 * whole->low, 1e3 * whole->high,
                1e3 * whole->greatest, whole_gflops(timing));
}

const char *bench_report(Context *ctx, Runner *runner, const Tensor *inputs, BenchOptions options) {
    PreparedRun run = runner_prepare(ctx, runner, inputs);
    Timing timing = {runner, warm_up(ctx, &run, options.runs)};
    timing.whole = time_whole(ctx, &run, timing.runs);
    if (options.wants_profile)
        time_kernels(ctx, run, &timing);
    cleanup_run(run.release);
    Text text = {.ctx = ctx};
    (options.wants_json ? write_json : write_text)(&text, &timing);
    return text_string(&text);
}
