#include <inttypes.h>
#include <string.h>

#include "api/internal.h"
#include "bundle/name.h"

enum {
    MAX_THREADS = 1024
};

static void create(Context *ctx, void *data) {
    tsm_options **options = data;
    api_require(ctx, options, "options");
    *options = NEW(ctx, tsm_options);
    (*options)->ctx = ctx;
}

tsm_status tsm_options_create(tsm_options **options) {
    if (options)
        *options = NULL;
    return api_create(create, options);
}

void tsm_options_free(tsm_options *options) {
    if (options)
        context_destroy(options->ctx);
}

const CompileOptions *api_options(const tsm_options *options) {
    static const CompileOptions defaults;
    return options ? &options->compile : &defaults;
}

typedef struct Setting {
    const char *text;
    int64_t number;
    const int64_t *sizes;
    size_t rank;
    CompileOptions *options;
} Setting;

static void refuse_null(Context *ctx, void *data) {
    api_require(ctx, data, "options");
}

static tsm_status set(tsm_options *options, ApiBody body, Setting setting) {
    if (!options)
        return api_call(refuse_null, NULL);
    setting.options = &options->compile;
    return api_call_in(options->ctx, body, &setting);
}

static void check_size(Context *ctx, const char *name, int64_t size) {
    if (size < 0)
        fail(ctx, TSM_INVALID, "'%s' cannot have the negative size %" PRId64, name, size);
}

static void set_shape(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->text, "input");
    if (setting->rank > MAX_RANK)
        fail(ctx, TSM_LIMIT, "'%s' cannot have %zu axes; the limit is %d", setting->text,
             setting->rank, MAX_RANK);
    ShapePin pin = {context_strdup(ctx, setting->text), {(int)setting->rank}};
    for (size_t axis = 0; axis < setting->rank; axis++) {
        api_require(ctx, setting->sizes, "sizes");
        check_size(ctx, pin.input, setting->sizes[axis]);
        pin.sizes.at[axis] = setting->sizes[axis];
    }
    ImportOptions *pins = &setting->options->pins;
    for (int i = 0; i < pins->shapes.count; i++) {
        if (strcmp(pins->shapes.at[i].input, pin.input) == 0) {
            pins->shapes.at[i] = pin;
            return;
        }
    }
    VEC_PUSH(ctx, pins->shapes, pin);
}

tsm_status tsm_options_set_shape(tsm_options *options, const char *input, const int64_t *sizes,
                                 size_t rank) {
    return set(options, set_shape, (Setting){.text = input, .sizes = sizes, .rank = rank});
}

static void set_dim(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->text, "name");
    check_size(ctx, setting->text, setting->number);
    ImportOptions *pins = &setting->options->pins;
    for (int i = 0; i < pins->dims.count; i++) {
        if (strcmp(pins->dims.at[i].name, setting->text) == 0) {
            pins->dims.at[i].size = setting->number;
            return;
        }
    }
    VEC_PUSH(ctx, pins->dims, ((DimPin){context_strdup(ctx, setting->text), setting->number}));
}

tsm_status tsm_options_set_dim(tsm_options *options, const char *name, int64_t size) {
    return set(options, set_dim, (Setting){name, size});
}

static void set_threads(Context *ctx, void *data) {
    const Setting *setting = data;
    if (setting->number < 1 || setting->number > MAX_THREADS)
        fail(ctx, TSM_INVALID, "threads must be from 1 to %d, not %" PRId64, MAX_THREADS,
             setting->number);
    setting->options->threads = (int)setting->number;
}

tsm_status tsm_options_set_threads(tsm_options *options, int64_t threads) {
    return set(options, set_threads, (Setting){.number = threads});
}

static void set_target(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->text, "target");
    setting->options->target = target_find(ctx, setting->text)->name;
}

tsm_status tsm_options_set_target(tsm_options *options, const char *target) {
    return set(options, set_target, (Setting){target});
}

static void set_name(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->text, "name");
    bundle_name_check(ctx, setting->text);
    setting->options->name = context_strdup(ctx, setting->text);
}

tsm_status tsm_options_set_name(tsm_options *options, const char *name) {
    return set(options, set_name, (Setting){name});
}

static void set_fold_limit(Context *ctx, void *data) {
    const Setting *setting = data;
    if (setting->number < 0)
        fail(ctx, TSM_INVALID, "the fold limit cannot be %" PRId64 " bytes", setting->number);
    setting->options->folding.limit = setting->number;
    setting->options->has_fold_limit = true;
}

tsm_status tsm_options_set_fold_limit(tsm_options *options, int64_t bytes) {
    return set(options, set_fold_limit, (Setting){.number = bytes});
}

static bool ask_callback(void *data, const Fold *fold) {
    const tsm_options *options = data;
    return options->fold_callback(
        options->fold_user,
        &(tsm_fold){fold->origin, fold->op, fold->bytes, fold->growth, fold->objection});
}

tsm_status tsm_options_set_fold_callback(tsm_options *options, tsm_fold_callback callback,
                                         void *user) {
    if (!options)
        return api_call(refuse_null, NULL);
    options->fold_callback = callback;
    options->fold_user = user;
    options->compile.folding.decide = callback ? ask_callback : NULL;
    options->compile.folding.user = options;
    return TSM_OK;
}

static void disable_rule(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->text, "rule");
    RewriteOptions one = {0};
    VEC_PUSH(ctx, one.disabled, context_strdup(ctx, setting->text));
    optimize_graph(graph_create(expr_pool_create(ctx)), &one,
                   &(RewriteLog){0}); /* checks the name */
    VEC_PUSH(ctx, setting->options->rewrites.disabled, one.disabled.at[0]);
}

tsm_status tsm_options_disable_rule(tsm_options *options, const char *rule) {
    return set(options, disable_rule, (Setting){rule});
}

static void set_max_rewrites(Context *ctx, void *data) {
    const Setting *setting = data;
    if (setting->number < 0)
        fail(ctx, TSM_INVALID, "the number of rewrites cannot be %" PRId64, setting->number);
    setting->options->rewrites.limit = setting->number;
    setting->options->rewrites.has_limit = true;
}

tsm_status tsm_options_set_max_rewrites(tsm_options *options, int64_t count) {
    return set(options, set_max_rewrites, (Setting){.number = count});
}
