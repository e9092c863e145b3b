#include "workflow/inspect.h"

#include "bundle/manifest.h"
#include "ir/text_form.h"
#include "report/summary.h"

enum {
    MAX_ELEMENTS_IN_FULL = 1 << 16, /* of all the constants together */
    MAX_ELEMENTS_IN_BRIEF = 16      /* of each */
};

void refuse_compile_options(Context *ctx, const char *folder, const CompileOptions *options) {
    if (options->pins.shapes.count || options->pins.dims.count || options->target ||
        options->has_fold_limit || options->folding.decide || options->rewrites.disabled.count ||
        options->rewrites.has_limit)
        fail(ctx, TSM_INVALID,
             "the bundle '%s' is compiled already; --shape, --dim, --target and the optimiser's "
             "flags need the model's file",
             folder);
}

const char *inspect_stats(Context *ctx, const Source *source, const CompileOptions *options) {
    if (!source->bytes.data && source->path && path_is_folder(source->path)) {
        refuse_compile_options(ctx, source->path, options);
        if (options->threads)
            fail(ctx, TSM_INVALID,
                 "the bundle '%s' is compiled already; --threads needs the model's file",
                 source->path);
        return manifest_read(ctx, source->path, options->name).text;
    }
    Compilation compilation = {ctx, source, options};
    pipeline_run(&compilation, STAGE_PROGRAM);
    return compilation.stats;
}

const char *inspect_summary(Context *ctx, const Source *source, const CompileOptions *options) {
    return summary_text(ctx, json_parse(ctx, inspect_stats(ctx, source, options)));
}

static bool has_few_constants(const Graph *graph) {
    int64_t elements = 0;
    for (int i = 0; i < graph->nodes.count && elements <= MAX_ELEMENTS_IN_FULL; i++)
        if (graph->nodes.at[i]->op == OP_CONSTANT)
            elements += value_max_elements(graph->nodes.at[i]->results);
    return elements <= MAX_ELEMENTS_IN_FULL;
}

const char *inspect_stage(Context *ctx, const Source *source, const CompileOptions *options,
                          Stage stage) {
    Compilation compilation = {ctx, source, options};
    pipeline_run(&compilation, stage);
    Text text = {.ctx = ctx};
    if (stage == STAGE_PROGRAM)
        program_print(&text, compilation.program);
    else
        graph_print(&text, compilation.graph,
                    has_few_constants(compilation.graph) ? -1 : MAX_ELEMENTS_IN_BRIEF);
    return text_string(&text);
}
