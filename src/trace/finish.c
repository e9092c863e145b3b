/* The outputs of a trace, and its writes to the caller's memory. */
#include "trace/layout.h"
#include "trace/views.h"

static bool is_written_argument(const Storage *storage) {
    return storage->name && storage_is_written(storage);
}

/* The copies keep what is stored apart from the memory that the stores change. */
static void add_store(Value *view, Value *values, Value *indices) {
    Value *operands[] = {view, build_unary(FN_COPY, values),
                         indices ? build_unary(FN_COPY, indices) : NULL};
    graph_add(view->node->graph, OP_STORE, operands, indices ? 3 : 2, NULL);
}

static bool is_overwritten(const Storage *storage, int position) {
    const Layout *layout = &storage->accesses.at[position]->tensor->layout;
    for (int i = position + 1; i < storage->accesses.count; i++) {
        const Access *later = storage->accesses.at[i];
        if (access_is_write(later) && !later->indices &&
            layout_equal(&later->tensor->layout, layout))
            return true;
    }
    return false;
}

static bool must_store_whole(const Storage *storage) {
    ExprPool *exprs = storage->whole->trace->graph->exprs;
    const Shape *whole = &storage->whole->layout.sizes;
    for (int i = 1; i < storage->accesses.count; i++) {
        const Access *access = storage->accesses.at[i];
        const Shape *sizes = &access->tensor->layout.sizes;
        bool covers = !access->indices && shape_product(exprs, sizes, 0, sizes->rank) ==
                                              shape_product(exprs, whole, 0, whole->rank);
        if (access_is_write(access) && (covers || !view_is_plain(access->tensor)))
            return true;
    }
    return false;
}

/* Only the regions that were written reach the caller's memory. */
static void store_argument(const Storage *storage) {
    Value *home = storage->accesses.at[0]->content;
    home->node->graph->origin = storage->name;
    if (must_store_whole(storage)) {
        add_store(home, storage->newest->content, NULL);
        return;
    }
    for (int i = 1; i < storage->accesses.count; i++) {
        const Access *access = storage->accesses.at[i];
        if (access_is_write(access) && !is_overwritten(storage, i))
            add_store(view_read(access->tensor, home),
                      access->indices ? access->rows : access->values, access->indices);
    }
}

void trace_finish(Trace *trace) {
    Graph *graph = trace->graph;
    bool has_stores = false;
    for (int i = 0; i < trace->storages.count; i++)
        has_stores |= is_written_argument(trace->storages.at[i]);
    for (int i = 0; i < trace->outputs.count; i++) {
        graph->origin = trace->output_names.at[i];
        Value *value = trace->outputs.at[i];
        build_output(has_stores ? build_unary(FN_COPY, value) : value, graph->origin);
    }
    for (int i = 0; i < trace->storages.count; i++)
        if (is_written_argument(trace->storages.at[i]))
            store_argument(trace->storages.at[i]);
}
