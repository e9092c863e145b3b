#include "fuse/partition.h"

#include "ir/index.h"

/* Bounds the size of a generated function, and the depth of the recursion that builds it. */
enum {
    MOST_NODES_IN_A_KERNEL = 128
};

/* A constant that costs less to compute in place than to store: a repetition, or a free view. */
static bool stays_symbolic(const Value *constant) {
    if (constant->node->op == OP_IOTA || constant->node->op == OP_RESHAPE)
        return true;
    for (const Node *node = constant->node; op_info(node->op)->is_view;
         node = node->inputs[0]->node)
        if (node->op == OP_BROADCAST)
            return true;
    return false;
}

static bool is_read_through(const Partition *partition, const Value *value) {
    const Fate *fate = fate_of(partition, value);
    return op_info(value->node->op)->is_view && !fate->epilogue && !fate->is_copied &&
           (!value->is_constant || stays_symbolic(value));
}

Address operand_address(const Partition *partition, const Value *operand, Shape index) {
    for (; is_read_through(partition, operand); operand = operand->node->inputs[0])
        index = index_before_view(operand->node, &index);
    return (Address){operand, index_flatten(partition->graph->exprs, &index, &operand->type.shape)};
}

/* Tile routines step through an operand's last `strided_axes` axes with fixed strides, of which the
 * very last is 1. The other axes are a batch, whose offsets can be anything. */
static bool can_read_in_place(const Partition *partition, const Value *operand, int strided_axes) {
    Shape index = index_variables(&operand->type.shape);
    const Expr *offset = operand_address(partition, operand, index).offset;
    for (int axis = index.rank - 1; axis >= 0 && axis >= index.rank - strided_axes; axis--) {
        const Expr *stride = index_stride(offset, &index, axis);
        bool must_adjoin = axis == index.rank - 1 && !expr_is(index.dims[axis], 0);
        if (!stride || (must_adjoin && !expr_is(stride, 1)))
            return false;
    }
    return true;
}

static bool is_dense(const Partition *partition, const Value *operand) {
    Shape index = index_variables(&operand->type.shape);
    return operand_address(partition, operand, index).offset ==
           index_flatten(partition->graph->exprs, &index, &operand->type.shape);
}

static bool suits_tile(const Partition *partition, const Node *node, int position) {
    const Value *operand = node->inputs[position];
    if (node->op == OP_PACKED_MATMUL)
        return can_read_in_place(partition, operand, position == 0 ? 2 : 3);
    if (node->op == OP_SOFTMAX || node->op == OP_NORMALIZE)
        return can_read_in_place(partition, operand, 2);
    return position == 0 ? can_read_in_place(partition, operand, MAX_RANK)
                         : is_dense(partition, operand);
}

/* Copying one view can change what a view of it reads, so the views are settled in order. */
static void store_tile_operands(Partition *partition) {
    const NodeList *nodes = &partition->graph->nodes;
    for (int i = 0; i < nodes->count; i++) {
        if (nodes->at[i]->result_count == 0)
            continue;
        const Value *value = nodes->at[i]->results;
        FOR_EACH_USE (use, value) {
            if (!is_tile_op(use->user->op) || use->user->results->is_constant)
                continue;
            if (!suits_tile(partition, use->user, use->operand))
                fate_of(partition, value)->is_copied = true;
            Shape index = index_variables(&value->type.shape);
            fate_of(partition, operand_address(partition, value, index).base)->is_stored = true;
        }
    }
}

/* Where a value that is not stored would be computed. */
typedef struct Site {
    const void *path; /* equal for two reads only if they are at one index in one kernel */
    int *kernel_size;
    bool repeats; /* some elements would be computed more than once */
} Site;

static Site new_kernel(const Partition *partition, const void *path) {
    return (Site){path, NEW(partition->graph->ctx, int), false};
}

static Site site_of_use(const Partition *partition, const Site *sites, const Use *use) {
    const Node *user = use->user;
    if (user->op == OP_OUTPUT || user->op == OP_CONCAT)
        return new_kernel(partition, use);
    Site site = sites[user->results->id];
    if (user->op != OP_MAP)
        site.path = use;
    site.repeats |= user->op == OP_BROADCAST || user->op == OP_GATHER || is_tile_op(user->op);
    return site;
}

static Site common_site(const Partition *partition, const Site *sites, const Value *value) {
    Site common = {0};
    FOR_EACH_USE (use, value) {
        Site site = site_of_use(partition, sites, use);
        if (common.path)
            common.repeats |= site.repeats || site.path != common.path;
        else
            common = site;
    }
    return common;
}

static bool is_output(const Value *value) {
    FOR_EACH_USE (use, value)
        if (use->user->op == OP_OUTPUT)
            return true;
    return false;
}

/* A map or a gather is computed where it is read, unless that would repeat work. */
static void decide(Partition *partition, Site *sites, const Value *value) {
    Fate *fate = fate_of(partition, value);
    Op op = value->node->op;
    if (fate->epilogue && !fate->is_stored) {
        sites[value->id] = sites[VEC_LAST(*fate->epilogue)->id];
        sites[value->id].path = value;
        return;
    }
    fate->is_stored |= op == OP_INPUT || op == OP_CONCAT || is_output(value);
    if (!fate->is_stored) {
        Site site = sites[value->id] = common_site(partition, sites, value);
        if (op == OP_MAP || op == OP_GATHER)
            fate->is_stored = site.repeats || ++*site.kernel_size > MOST_NODES_IN_A_KERNEL;
    }
    if (fate->is_stored)
        sites[value->id] = new_kernel(partition, value);
    fate->is_in_concat = (fate->epilogue || op == OP_CONCAT) && value->use_count == 1 &&
                         value->uses->user->op == OP_CONCAT;
}

Partition partition_graph(const Graph *graph, const Target *target) {
    Partition partition = {graph, target, NEW_ARRAY(graph->ctx, Fate, graph->value_count)};
    find_epilogues(&partition);
    store_tile_operands(&partition);
    Site *sites = NEW_ARRAY(graph->ctx, Site, graph->value_count);
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        const Node *node = graph->nodes.at[i];
        if (node->result_count == 0)
            continue;
        if (node->results->is_constant)
            fate_of(&partition, node->results)->is_stored |= !stays_symbolic(node->results);
        else
            decide(&partition, sites, node->results);
    }
    return partition;
}
