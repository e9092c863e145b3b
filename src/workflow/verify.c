#include "workflow/verify.h"

#include <stdio.h>

#include "driver/driver.h"
#include "interp/interp.h"
#include "workflow/cut.h"
#include "workflow/difference.h"

static Graph *import_again(Context *ctx, const Verification *verification) {
    Compilation compilation = {ctx, verification->source, verification->options};
    pipeline_run(&compilation, STAGE_IMPORTED);
    const tsb_model *model = runner_model(verification->runner);
    if ((size_t)compilation.graph->inputs.count != model->input_count ||
        (size_t)compilation.graph->outputs.count != model->output_count)
        fail(ctx, TSM_INVALID,
             "'%s' was not compiled from this model: their inputs or outputs differ", model->name);
    return compilation.graph;
}

typedef struct Probe {
    const Verification *verification;
    Cut cut;
    char finding[256]; /* empty if the live values agree */
} Probe;

/* Compiles the model up to the cut, so that the nodes before it fuse as they do in the whole. */
static void run_probe(Context *ctx, void *data) {
    Probe *probe = data;
    const Verification *verification = probe->verification;
    Graph *graph = cut_graph(import_again(ctx, verification), probe->cut);
    int count = graph->outputs.count;
    const Tensor *expected = interp_graph(graph, verification->inputs);
    const Bundle *bundle = compile_and_load(ctx, &(Source){.graph = graph}, verification->options);
    const Tensor *actual =
        runner_evaluate(ctx, runner_create(ctx, bundle, 0), verification->inputs);
    for (int i = 0; i < count; i++) {
        Difference difference =
            tensor_difference(ctx, &actual[i], &expected[i], verification->tolerance);
        if (!difference.agrees)
            snprintf(probe->finding, sizeof probe->finding, "%s", difference.description);
    }
}

/* What is wrong at the cut, or NULL. */
static const char *finding_at(Context *ctx, const Verification *verification, Cut cut) {
    Probe probe = {verification, cut};
    run_apart(ctx, run_probe, &probe);
    return probe.finding[0] ? context_strdup(ctx, probe.finding) : NULL;
}

static void report_first_divergence(Text *report, const Verification *verification,
                                    const Graph *graph) {
    CutList cuts = cuts_find(graph);
    const char *finding = NULL;
    int good = -1, bad = cuts.count;
    while (bad - good > 1) {
        int middle = good + (bad - good) / 2;
        const char *found = finding_at(report->ctx, verification, cuts.at[middle]);
        if (found)
            bad = middle, finding = found;
        else
            good = middle;
    }
    if (!finding) {
        text_puts(report,
                  "no node diverges when the model is compiled again in parts: the fault is in a "
                  "constant output, or the code came from another model or compiler\n");
        return;
    }
    text_puts(report, "first node that diverges: ");
    text_json_string(report, cuts.at[bad].node);
    text_printf(report, " (%d of %d): %s\n", bad + 1, cuts.count, finding);
}

static bool compare_outputs(Text *report, const Verification *verification, const Tensor *actual,
                            const Tensor *expected) {
    const tsb_model *model = runner_model(verification->runner);
    bool all_agree = true;
    for (size_t i = 0; i < model->output_count; i++) {
        Difference difference =
            tensor_difference(report->ctx, &actual[i], &expected[i], verification->tolerance);
        text_puts(report, "output ");
        text_json_string(report, model->outputs[i]->name);
        text_printf(report, " %s: %s\n", difference.agrees ? "agrees" : "DIFFERS",
                    difference.description);
        all_agree &= difference.agrees;
    }
    return all_agree;
}

bool verify_model(Text *report, const Verification *verification) {
    Context *ctx = report->ctx;
    const Tensor *actual = runner_evaluate(ctx, verification->runner, verification->inputs);
    if (verification->expected) {
        if (compare_outputs(report, verification, actual, verification->expected))
            return true;
        text_puts(report, "against the interpreter instead:\n");
    }
    const Graph *graph = import_again(ctx, verification);
    if (!compare_outputs(report, verification, actual, interp_graph(graph, verification->inputs))) {
        report_first_divergence(report, verification, graph);
        return false;
    }
    if (verification->expected)
        text_puts(
            report,
            "so either the expected outputs are not this model's, or it was imported wrongly\n");
    return !verification->expected;
}
