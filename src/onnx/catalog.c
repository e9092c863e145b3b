#include "onnx/catalog.h"

#include <inttypes.h>
#include <string.h>

#include "base/integer.h"

enum {
    OLDEST_OPSET = 7,
    NEWEST_OPSET = 29,
    MAX_CALL_DEPTH = 64,
    MAX_INLINED_SIZE = 1 << 20, /* in nodes and their operands */
    MAX_LISTED_NODES = 5
};

static const Operator *const families[] = {
    activation_operators,
    expert_operators,
    linear_attention_operators,
    loss_operators,
    fused_operators,
    cumulative_operators,
    ngram_operators,
    random_operators,
    scatter_operators,
    select_operators,
    group_attention_operators,
    contrib_attention_operators,
    attention_operators,
    recurrent_operators,
    branch_operators,
    loop_operators,
    scan_operators,
    sequence_operators,
    elementwise_operators,
    gather_operators,
    math_operators,
    matrix_operators,
    image_operators,
    roi_operators,
    sample_operators,
    signal_operators,
    einsum_operators,
    conv_transpose_operators,
    norm_operators,
    reduce_operators,
    resize_operators,
    shape_operators,
    slice_operators,
    source_operators,
    window_operators,
    quantize_operators,
    integer_product_operators,
    qlinear_operators,
    block_weights_operators,
    pack_operators,
    gguf_operators,
};

/* The lengths keep different triples apart. */
static const char *function_key(Context *ctx, const OperatorId *id) {
    return context_format(ctx, "%zu %zu %s%s%s", strlen(id->domain), strlen(id->name), id->domain,
                          id->name, id->overload);
}

static const char *full_name(Context *ctx, const OperatorId *id) {
    return context_format(ctx, "%s%s%s%s%s", id->domain, *id->domain ? "." : "", id->name,
                          *id->overload ? ":" : "", id->overload);
}

bool opset_is_supported(int64_t opset) {
    return opset >= OLDEST_OPSET && opset <= NEWEST_OPSET;
}

/* Before opset 7 the other operators differ only by attributes, which are refused as unknown. */
static bool is_outdated(const char *name, int64_t opset) {
    static const struct {
        const char *name;
        int opset; /* from which on it means what it does at 7 */
    } changes[] = {{"BatchNormalization", 7},
                   {"Cast", 6},
                   {"Concat", 4},
                   {"Dropout", 7},
                   {"GlobalLpPool", 2},
                   {"GRU", 7},
                   {"LpPool", 2},
                   {"LSTM", 7},
                   {"Pad", 2},
                   {"PRelu", 7},
                   {"Reshape", 5},
                   {"RNN", 7},
                   {"Selu", 6},
                   {"Split", 2},
                   {"Tile", 6},
                   {"Upsample", 7}};
    for (int i = 0; opset < OLDEST_OPSET && i < COUNT_OF(changes); i++)
        if (strcmp(name, changes[i].name) == 0)
            return opset < changes[i].opset;
    return false;
}

static bool exists_at(const Catalog *catalog, const Operator *op, int64_t opset) {
    int oldest = catalog->takes_old_opsets ? 1 : OLDEST_OPSET;
    return max_i64(op->since, oldest) <= opset && opset <= NEWEST_OPSET &&
           !is_outdated(op->name, opset);
}

const Operator *catalog_family(int index) {
    return index < COUNT_OF(families) ? families[index] : NULL;
}

const ProtoFunction *catalog_find_function(const Catalog *catalog, const ProtoNode *node) {
    return map_get_name(&catalog->functions, function_key(catalog->ctx, &node->id));
}

Callee catalog_find(const Catalog *catalog, const ProtoNode *node, int64_t opset) {
    const Operator *op = map_get_name(&catalog->operators, *node->id.domain || *node->id.overload
                                                               ? full_name(catalog->ctx, &node->id)
                                                               : node->id.name);
    const ProtoFunction *function = *node->id.domain ? catalog_find_function(catalog, node) : NULL;
    if (op && !function && (*node->id.domain || exists_at(catalog, op, opset)))
        return (Callee){.op = op};
    return (Callee){.function = catalog_find_function(catalog, node)};
}

int64_t catalog_function_opset(const Catalog *catalog, const ProtoFunction *function) {
    return function->opset ? function->opset : catalog->model->opset;
}

/* What inlining a list of nodes takes. */
typedef struct Inlining {
    int64_t size;
    int depth;
} Inlining;

typedef struct FunctionVisit {
    bool is_started, is_finished;
    Inlining inlining;
} FunctionVisit;

typedef struct Unsupported {
    const char *title;
    Text nodes;
    int count;
} Unsupported;

typedef struct Survey {
    const Catalog *catalog;
    bool needs_all;
    FunctionVisit *visits; /* by function */
    Map by_title;
    VEC(Unsupported *) unsupported;
} Survey;

static void check_opset(Context *ctx, int64_t opset) {
    if (opset == 0)
        fail(ctx, TSM_INVALID,
             "the file is truncated or damaged: it uses ONNX's operators, but names no opset");
    if (opset < 0 || opset > NEWEST_OPSET)
        fail(ctx, TSM_UNSUPPORTED,
             "opset %" PRId64 " is not supported, only %d to %d; export the model for one of "
             "those, or convert it with onnx.version_converter",
             opset, OLDEST_OPSET, NEWEST_OPSET);
}

static const char *unsupported_title(const Catalog *catalog, const ProtoNode *node, int64_t opset) {
    const char *name = full_name(catalog->ctx, &node->id);
    if (*node->id.domain)
        return context_format(catalog->ctx, "%s (not ONNX's, nor a function of the model)", name);
    const Operator *op = map_get_name(&catalog->operators, name);
    if (op && opset < OLDEST_OPSET)
        return context_format(catalog->ctx,
                              "%s (opset %" PRId64 " is not supported for it; convert the model to "
                              "one from %d to %d with onnx.version_converter)",
                              name, opset, OLDEST_OPSET, NEWEST_OPSET);
    if (op)
        return context_format(catalog->ctx, "%s (opset %" PRId64 "; it exists from opset %d on)",
                              name, opset, op->since);
    return context_format(catalog->ctx, "%s (opset %" PRId64 ")", name, opset);
}

static void note_unsupported(Survey *survey, const ProtoNode *node, int64_t opset,
                             const ProtoFunction *within) {
    Context *ctx = survey->catalog->ctx;
    const char *title = unsupported_title(survey->catalog, node, opset);
    Unsupported *entry = map_get_name(&survey->by_title, title);
    if (!entry) {
        entry = NEW(ctx, Unsupported);
        *entry = (Unsupported){title, {.ctx = ctx}};
        map_put_name(ctx, &survey->by_title, title, entry);
        VEC_PUSH(ctx, survey->unsupported, entry);
    }
    if (++entry->count > MAX_LISTED_NODES)
        return;
    text_printf(&entry->nodes, "%s'%s'", entry->count > 1 ? ", " : "", proto_node_label(node));
    if (within)
        text_printf(&entry->nodes, " in function '%s'", full_name(ctx, &within->id));
}

static void report_unsupported(const Survey *survey) {
    if (survey->unsupported.count == 0)
        return;
    Text list = {.ctx = survey->catalog->ctx};
    for (int i = 0; i < survey->unsupported.count; i++) {
        const Unsupported *entry = survey->unsupported.at[i];
        text_printf(&list, "\n  %s: node%s %s", entry->title, entry->count > 1 ? "s" : "",
                    text_string(&entry->nodes));
        if (entry->count > MAX_LISTED_NODES)
            text_printf(&list, " and %d more", entry->count - MAX_LISTED_NODES);
    }
    fail(list.ctx, TSM_UNSUPPORTED,
         "unsupported operators (docs/operators.md lists the supported ones):%s",
         text_string(&list));
}

static Inlining survey_nodes(Survey *survey, const ProtoNodeList *nodes,
                             const ProtoFunction *within, int depth);

static Inlining survey_function(Survey *survey, const ProtoFunction *function, int depth) {
    Context *ctx = survey->catalog->ctx;
    FunctionVisit *visit = &survey->visits[function - survey->catalog->model->functions.at];
    if (visit->is_started && !visit->is_finished)
        fail(ctx, TSM_INVALID, "function '%s' is recursive, which ONNX does not allow",
             full_name(ctx, &function->id));
    if (depth + visit->inlining.depth > MAX_CALL_DEPTH)
        fail(ctx, TSM_LIMIT, "functions are nested more than %d deep", MAX_CALL_DEPTH);
    if (!visit->is_started) {
        visit->is_started = true;
        visit->inlining = survey_nodes(survey, &function->nodes, function, depth);
        visit->is_finished = true;
    }
    return visit->inlining;
}

static void add_inner(Inlining *inlining, Inlining inner) {
    inlining->size += inner.size;
    inlining->depth = (int)max_i64(inlining->depth, inner.depth + 1);
}

static void survey_subgraphs(Survey *survey, const ProtoNode *node, const ProtoFunction *within,
                             int depth, Inlining *inlining) {
    Context *ctx = survey->catalog->ctx;
    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *attribute = &node->attributes.at[i];
        for (int k = 0; k < attribute->graphs.count; k++) {
            if (depth >= MAX_CALL_DEPTH)
                fail(ctx, TSM_LIMIT, "sub-graphs are nested more than %d deep", MAX_CALL_DEPTH);
            ProtoModel graph = proto_read_graph(ctx, attribute->graphs.at[k]);
            add_inner(inlining, survey_nodes(survey, &graph.nodes, within, depth + 1));
        }
    }
}

/* `within` is NULL outside functions. Only what is inlined counts as size. */
static Inlining survey_nodes(Survey *survey, const ProtoNodeList *nodes,
                             const ProtoFunction *within, int depth) {
    const Catalog *catalog = survey->catalog;
    int64_t opset = within ? catalog_function_opset(catalog, within) : catalog->model->opset;
    Inlining inlining = {0};
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a function is never NULL */
    for (int i = 0; i < nodes->count; i++) {
        const ProtoNode *node = &nodes->at[i];
        if (!*node->id.domain && (survey->needs_all || opset == 0))
            check_opset(catalog->ctx, opset);
        Callee callee = catalog_find(catalog, node, opset);
        if (callee.function) {
            add_inner(&inlining, survey_function(survey, callee.function, depth + 1));
        } else if (!callee.op && survey->needs_all) {
            note_unsupported(survey, node, opset, within);
        }
        if (survey->needs_all)
            survey_subgraphs(survey, node, within, depth, &inlining);
        if (within)
            inlining.size += (int64_t)node->inputs.count + node->outputs.count + 1;
        if (inlining.size > MAX_INLINED_SIZE)
            fail(catalog->ctx, TSM_LIMIT,
                 "the model's functions expand to more than %d nodes and operands",
                 MAX_INLINED_SIZE);
    }
    return inlining;
}

Catalog catalog_create(Context *ctx, const ProtoModel *model, bool needs_all) {
    Catalog catalog = {ctx, model, .takes_old_opsets = needs_all};
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const Operator *op = families[i]; op->name; op++)
            map_put_name(ctx, &catalog.operators, op->name, op);
    for (int i = 0; i < model->functions.count; i++) {
        const ProtoFunction *function = &model->functions.at[i];
        const char *key = function_key(ctx, &function->id);
        if (map_get_name(&catalog.functions, key))
            fail(ctx, TSM_INVALID, "function '%s' is defined twice", full_name(ctx, &function->id));
        map_put_name(ctx, &catalog.functions, key, function);
    }
    Survey survey = {&catalog, needs_all, NEW_ARRAY(ctx, FunctionVisit, model->functions.count)};
    survey_nodes(&survey, &model->nodes, NULL, 0);
    report_unsupported(&survey);
    return catalog;
}
