/* The table of rules, and the worklist that applies them.
 *
 * It ends because each rewrite lowers one of these counts, and raises none listed before it. The
 * first four are of the work left for run time, along every path from an input to an output.
 *   1. Powers and gathers; then divisions; then the other ops that are no views.
 *   2. The elements that maps compute.
 *   3. Transposes, and then the ops that each has yet to sink past. One that sinks may put a new
 *      one before a broadcast, so those with fewer broadcasts after them come first.
 *   4. The views that follow a broadcast; then all views.
 *   5. The same counts for the ops on constants, but for broadcasts, which are never folded.
 *   6. The elements of constants; then the nodes.
 * A new rule must keep this true. */
#include "opt/optimize.h"

#include <string.h>

#include "opt/duplicates.h"
#include "opt/rules.h"

/* Sinking a transpose would pull apart the patterns that other rules look for, so it waits. */
typedef enum Phase {
    PHASE_PATTERNS,
    PHASE_LAYOUT
} Phase;

typedef struct Rule {
    const char *name;
    Rewrite *rewrite;
    uint32_t ops; /* a bit for each op that it looks at */
    Phase first_phase;
} Rule;

_Static_assert(OP_END <= 32, "a rule's ops are the bits of a uint32_t");
#define ON(op) (1U << OP_##op)
#define RULE(rewrite, ...)                                                                         \
    { #rewrite, rewrite, __VA_ARGS__ }

/* The first that applies wins. Broadcasts move out of the way before anything is folded. */
static const Rule rules[] = {
    RULE(drop_idle_movement, ON(RESHAPE) | ON(BROADCAST) | ON(PAD)),
    RULE(merge_reshapes, ON(RESHAPE)),
    RULE(merge_transposes, ON(TRANSPOSE)),
    RULE(transpose_to_reshape, ON(TRANSPOSE)),
    RULE(merge_broadcasts, ON(BROADCAST)),
    RULE(view_of_splat, ON(RESHAPE) | ON(SLICE)),
    RULE(transpose_before_broadcast, ON(TRANSPOSE)),
    RULE(reshape_before_broadcast, ON(RESHAPE)),
    RULE(map_before_broadcast, ON(MAP)),
    RULE(fold_constant, ~(ON(CONSTANT) | ON(BROADCAST))),
    RULE(constant_to_splat, ON(CONSTANT)),
    RULE(gather_to_slice, ON(GATHER)),
    RULE(drop_neutral_operand, ON(MAP)),
    RULE(drop_idle_cast, ON(MAP)),
    RULE(expand_power, ON(MAP)),
    RULE(divide_by_power_of_two, ON(MAP)),
    RULE(pad_into_conv, ON(CONV)),
    RULE(shift_into_conv, ON(MAP)),
    RULE(scale_into_conv, ON(MAP)),
    RULE(scale_into_matmul, ON(MAP)),
    RULE(recognize_layer_norm, ON(MAP)),
    RULE(sink_transpose, ON(MAP) | ON(REDUCE) | ON(SLICE) | ON(PAD) | ON(CONCAT) | ON(RESHAPE),
         PHASE_LAYOUT),
    RULE(cancel_transposes_around_map, ON(TRANSPOSE), PHASE_LAYOUT),
    {"merge_duplicates", NULL, ~0U},
};

typedef struct Optimizer {
    Graph *graph;
    const RewriteOptions *options;
    RewriteLog *log;
    bool is_disabled[COUNT_OF(rules)];
    Phase phase;
    NodeList pending;     /* a stack, with operands above their users */
    VEC(bool) is_pending; /* by node id */
    Duplicates duplicates;
} Optimizer;

static void disable(Optimizer *optimizer, const char *name) {
    Text names = {.ctx = optimizer->graph->ctx};
    for (int i = 0; i < COUNT_OF(rules); i++) {
        if (strcmp(rules[i].name, name) == 0) {
            optimizer->is_disabled[i] = true;
            return;
        }
        text_printf(&names, "%s%s", i ? ", " : "", rules[i].name);
    }
    fail(names.ctx, TSM_INVALID, "there is no rule '%s'; the rules are %s", name,
         text_string(&names));
}

static void record(RewriteLog *log, const Rule *rule, const Node *node) {
    int entry = 0;
    while (entry < log->fired.count && log->fired.at[entry].rule != rule->name)
        entry++;
    if (entry == log->fired.count)
        VEC_PUSH(node->graph->ctx, log->fired, ((RuleCount){rule->name, 0}));
    log->fired.at[entry].count++;
    log->total++;
    log->last_rule = rule->name;
    log->last_origin = node->origin;
}

static void schedule(Optimizer *optimizer, Node *node) {
    Context *ctx = optimizer->graph->ctx;
    while (!optimizer->is_pending.at || optimizer->is_pending.count <= node->id)
        VEC_PUSH(ctx, optimizer->is_pending, false);
    if (!optimizer->is_pending.at[node->id])
        VEC_PUSH(ctx, optimizer->pending, node);
    optimizer->is_pending.at[node->id] = true;
}

static void schedule_from(Optimizer *optimizer, int first) {
    for (int i = optimizer->graph->nodes.count - 1; i >= first; i--)
        schedule(optimizer, optimizer->graph->nodes.at[i]);
}

static Value *find_replacement(Optimizer *optimizer, Node *node) {
    if (op_info(node->op)->is_port || op_info(node->op)->is_foreign ||
        value_is_map(node->results, FN_COPY))
        return NULL;
    if (optimizer->options->has_limit && optimizer->log->total >= optimizer->options->limit)
        return NULL;
    optimizer->graph->origin = node->origin;
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (!(rule->ops >> node->op & 1) || rule->first_phase > optimizer->phase ||
            optimizer->is_disabled[rule - rules])
            continue;
        Node *duplicate = rule->rewrite ? NULL : find_duplicate(&optimizer->duplicates, node);
        Value *replacement = rule->rewrite ? rule->rewrite(node)
                             : duplicate   ? duplicate->results
                                           : NULL;
        if (replacement && !type_equal(&replacement->type, &node->results->type))
            node_fail(node, TSM_INTERNAL, "the rule %s changed a type", rule->name);
        if (replacement) {
            record(optimizer->log, rule, node);
            return replacement;
        }
    }
    return NULL;
}

static bool visit(Optimizer *optimizer, Node *node) {
    int first_new = optimizer->graph->nodes.count;
    graph_remove_if_dead(node);
    Value *replacement = node->is_removed ? NULL : find_replacement(optimizer, node);
    if (!replacement)
        return false;
    FOR_EACH_USE (use, node->results)
        schedule(optimizer, use->user);
    schedule_from(optimizer, first_new);
    graph_replace(node->results, replacement);
    graph_remove_if_dead(node);
    return true;
}

/* Visits every node, and then whatever a rewrite builds or touches. Returns whether any applied. */
static bool sweep(Optimizer *optimizer) {
    bool changed = false;
    schedule_from(optimizer, 0);
    while (optimizer->pending.count) {
        Node *node = VEC_POP(optimizer->pending);
        optimizer->is_pending.at[node->id] = false;
        changed |= visit(optimizer, node);
    }
    if (changed)
        graph_sort(optimizer->graph);
    return changed;
}

void optimize_graph(Graph *graph, const RewriteOptions *options, RewriteLog *log) {
    const char *origin = graph->origin;
    Optimizer optimizer = {.graph = graph, .options = options, .log = log};
    for (int i = 0; i < options->disabled.count; i++)
        disable(&optimizer, options->disabled.at[i]);
    graph_sort(graph);
    sweep(&optimizer);
    optimizer.phase = PHASE_LAYOUT;
    /* A value that loses a use can let a rule apply to a node that was not touched. */
    while (sweep(&optimizer))
        continue;
    graph->origin = origin;
}
