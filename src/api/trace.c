/* The tracer's public face. A call that fails is taken back whole. */
#include "tensmith/trace.h"

#include <string.h>

#include "api/internal.h"
#include "ir/copy.h"
#include "operations/operation.h"

static const tsm_size FIRST_HANDLE = (tsm_size)1 << 62;

struct tsm_trace {
    Context *ctx;
    Trace *trace;
    VEC(const Expr *) sizes; /* by handle */
    Map handles;             /* by the expression's id */
    tsm_status status;
    const char *reason;
};

/* The arguments of any function here, and its result. */
typedef struct Request {
    tsm_trace *owner;
    const char *name;
    tsm_traced *const *tensors;
    const tsm_size *numbers, *strides;
    size_t tensor_count, number_count;
    const tsm_tensor *constant;
    tsm_dtype dtype;
    double real;
    bool flag;
    void *result;
    tsm_size size;
} Request;

static void create(Context *ctx, void *data) {
    tsm_trace **result = data;
    api_require(ctx, result, "trace");
    tsm_trace *owner = NEW(ctx, tsm_trace);
    *owner = (tsm_trace){ctx, trace_create(ctx)};
    *result = owner;
}

tsm_status tsm_trace_create(tsm_trace **trace) {
    if (trace)
        *trace = NULL;
    return api_create(create, trace);
}

void tsm_trace_free(tsm_trace *trace) {
    if (trace)
        context_destroy(trace->ctx);
}

static void report(Context *ctx, void *data) {
    tsm_trace *owner = data;
    api_require(ctx, owner, "trace");
    tsm_status status = owner->status;
    owner->status = TSM_OK;
    if (status != TSM_OK)
        fail(ctx, status, "%s", owner->reason);
}

tsm_status tsm_trace_check(tsm_trace *trace) {
    return trace && trace->status == TSM_OK ? TSM_OK : api_call(report, trace);
}

static void keep_reason(Context *ctx, void *data) {
    ((tsm_trace *)data)->reason = context_strdup(ctx, tsm_last_error());
}

static Request serve(ApiBody body, Request request) {
    tsm_trace *owner = request.owner;
    if (!owner)
        return request;
    TraceMark mark = trace_mark(owner->trace);
    tsm_status status = api_call_in(owner->ctx, body, &request);
    if (status == TSM_OK)
        return request;
    trace_roll_back(owner->trace, mark);
    if (owner->status == TSM_OK) {
        owner->status = status;
        owner->reason = "out of memory";
        context_guard(owner->ctx, keep_reason, owner);
    }
    return (Request){0};
}

static const Expr *size_from(const tsm_trace *owner, tsm_size size) {
    if (!tsm_size_is_symbolic(size))
        return expr_const(owner->trace->graph->exprs, size);
    if (size - FIRST_HANDLE >= owner->sizes.count)
        fail(owner->ctx, TSM_INVALID, "a size belongs to another trace");
    return owner->sizes.at[size - FIRST_HANDLE];
}

static tsm_size size_to(tsm_trace *owner, const Expr *size) {
    if (expr_is_const(size))
        return size->constant;
    const int *place = map_get(&owner->handles, &size->id, sizeof size->id);
    if (!place) {
        place = context_copy(owner->ctx, &owner->sizes.count, sizeof *place);
        VEC_PUSH(owner->ctx, owner->sizes, size);
        map_put(owner->ctx, &owner->handles, &size->id, sizeof size->id, place);
    }
    return FIRST_HANDLE + *place;
}

static Shape shape_from(const tsm_trace *owner, const tsm_size *sizes, size_t rank) {
    Shape shape = {0};
    for (size_t axis = 0; axis < rank; axis++) {
        api_require(owner->ctx, sizes, "sizes");
        shape_push(&shape, size_from(owner, sizes[axis]));
    }
    return shape;
}

static const tsm_size *shape_to(tsm_trace *owner, const Shape *shape) {
    tsm_size *sizes = NEW_ARRAY(owner->ctx, tsm_size, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        sizes[axis] = size_to(owner, shape->dims[axis]);
    return sizes;
}

static const Traced *tensor_from(const Request *request, size_t position) {
    api_require(request->owner->ctx, request->tensors, "tensors");
    const Traced *tensor = (const Traced *)request->tensors[position];
    api_require(request->owner->ctx, tensor, "tensor");
    if (tensor->trace != request->owner->trace)
        fail(request->owner->ctx, TSM_INVALID, "a tensor belongs to another trace");
    return tensor;
}

/* Also the origin of what is added next. */
static const char *name_from(const Request *request) {
    api_require(request->owner->ctx, request->name, "name");
    return request->owner->trace->graph->origin =
               context_strdup(request->owner->ctx, request->name);
}

static DType dtype_from(const Request *request) {
    if (!dtype_is_valid(request->dtype))
        fail(request->owner->ctx, TSM_INVALID, "%d is no element type", (int)request->dtype);
    return (DType)request->dtype;
}

static void add_dimension(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    const tsm_size *range = request->numbers;
    request->size =
        size_to(request->owner, trace_dimension(request->owner->trace, name_from(request), range[0],
                                                range[1], range[2]));
}

tsm_size tsm_trace_dimension(tsm_trace *trace, const char *name, int64_t least, int64_t greatest,
                             int64_t example) {
    return serve(add_dimension,
                 (Request){trace, name, .numbers = (tsm_size[]){least, greatest, example}})
        .size;
}

static void combine_sizes(Context *ctx, void *data) {
    static const struct {
        const char *name;
        const Expr *(*apply)(const Expr *a, const Expr *b);
    } operations[] = {{"+", expr_add}, {"-", expr_sub},   {"*", expr_mul},  {"/", expr_div},
                      {"%", expr_mod}, {"min", expr_min}, {"max", expr_max}};
    Request *request = data;
    api_require(ctx, request->name, "operation");
    Shape pair = shape_from(request->owner, request->numbers, 2);
    for (int i = 0; i < COUNT_OF(operations); i++) {
        if (strcmp(operations[i].name, request->name) != 0)
            continue;
        if (strchr("/%", *request->name) &&
            !trace_is_at_most(request->owner->trace, expr_const(pair.dims[1]->pool, 1),
                              pair.dims[1]))
            fail(ctx, TSM_INVALID, "a size can be divided only by a positive one");
        request->size = size_to(request->owner, operations[i].apply(pair.dims[0], pair.dims[1]));
        return;
    }
    fail(ctx, TSM_INVALID, "'%s' is none of + - * / %% min max", request->name);
}

tsm_size tsm_trace_size(tsm_trace *trace, const char *operation, tsm_size a, tsm_size b) {
    return serve(combine_sizes, (Request){trace, operation, .numbers = (tsm_size[]){a, b}}).size;
}

static void compare_sizes(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    Shape pair = shape_from(request->owner, request->numbers, 2);
    request->flag = trace_is_at_most(request->owner->trace, pair.dims[0], pair.dims[1]);
}

bool tsm_trace_is_at_most(tsm_trace *trace, tsm_size a, tsm_size b) {
    return serve(compare_sizes, (Request){trace, .numbers = (tsm_size[]){a, b}}).flag;
}

static void fix_size(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    request->size = trace_fix(request->owner->trace, size_from(request->owner, *request->numbers));
}

int64_t tsm_trace_fix(tsm_trace *trace, tsm_size size) {
    return serve(fix_size, (Request){trace, .numbers = &size}).size;
}

static void add_argument(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    const Type type = {dtype_from(request),
                       shape_from(request->owner, request->numbers, request->number_count)};
    const Shape strides =
        shape_from(request->owner, request->strides, request->strides ? request->number_count : 0);
    request->result = trace_argument(request->owner->trace, name_from(request), &type,
                                     request->strides ? &strides : NULL);
}

tsm_traced *tsm_trace_argument(tsm_trace *trace, const char *name, tsm_dtype dtype,
                               const tsm_size *sizes, const tsm_size *strides, size_t rank) {
    return serve(add_argument, (Request){trace, name, .numbers = sizes, .strides = strides,
                                         .number_count = rank, .dtype = dtype})
        .result;
}

static void add_constant(Context *ctx, void *data) {
    Request *request = data;
    Trace *trace = request->owner->trace;
    trace->graph->origin = "constant";
    Tensor tensor = api_tensor(ctx, request->constant);
    if (request->flag || !tensor.data)
        tensor.data = context_copy(ctx, tensor.data, tensor_bytes(&tensor));
    request->result = trace_new(trace, build_constant(trace->graph, &tensor), NULL);
}

tsm_traced *tsm_trace_constant(tsm_trace *trace, const tsm_tensor *tensor, bool copies) {
    return serve(add_constant, (Request){trace, .constant = tensor, .flag = copies}).result;
}

static void add_number(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    Trace *trace = request->owner->trace;
    trace->graph->origin = "number";
    request->result =
        trace_new(trace, build_number(trace->graph, dtype_from(request), request->real), NULL);
}

tsm_traced *tsm_trace_number(tsm_trace *trace, tsm_dtype dtype, double number) {
    return serve(add_number, (Request){trace, .dtype = dtype, .real = number}).result;
}

static void apply(Context *ctx, void *data) {
    Request *request = data;
    api_require(ctx, request->name, "operation");
    if (request->tensor_count > MANY || request->number_count > MANY)
        fail(ctx, TSM_LIMIT, "an operation takes at most %d tensors or numbers", MANY);
    const Traced **tensors = NEW_ARRAY(ctx, const Traced *, request->tensor_count);
    const Expr **numbers = NEW_ARRAY(ctx, const Expr *, request->number_count);
    for (size_t i = 0; i < request->tensor_count; i++)
        tensors[i] = tensor_from(request, i);
    for (size_t i = 0; i < request->number_count; i++) {
        api_require(ctx, request->numbers, "numbers");
        numbers[i] = size_from(request->owner, request->numbers[i]);
    }
    request->result =
        operation_apply(request->owner->trace, request->name, tensors, (int)request->tensor_count,
                        numbers, (int)request->number_count);
}

tsm_traced *tsm_trace_apply(tsm_trace *trace, const char *operation, tsm_traced *const *tensors,
                            size_t tensor_count, const tsm_size *numbers, size_t number_count) {
    return serve(apply, (Request){trace, operation, tensors, numbers, .tensor_count = tensor_count,
                                  .number_count = number_count})
        .result;
}

static void describe(Context *ctx, void *data) {
    Request *request = data;
    tsm_trace *owner = request->owner;
    const Traced *tensor = tensor_from(request, 0);
    const Layout *layout = &tensor->layout;
    tsm_view *view = request->result = NEW(ctx, tsm_view);
    *view =
        (tsm_view){(tsm_dtype)tensor->dtype, (size_t)layout->sizes.rank,
                   .base = (tsm_traced *)tensor->storage->whole, .next = (tsm_traced *)tensor->next,
                   .is_written = storage_is_written(tensor->storage)};
    view->sizes = shape_to(owner, &layout->sizes);
    view->strides = shape_to(owner, &layout->strides);
    view->offset = size_to(owner, layout->offset);
}

const tsm_view *tsm_trace_describe(tsm_trace *trace, const tsm_traced *tensor) {
    return serve(describe, (Request){trace, .tensors = (tsm_traced *const *)&tensor}).result;
}

static void add_output(Context *ctx, void *data) {
    (void)ctx;
    Request *request = data;
    trace_output(tensor_from(request, 0), name_from(request));
}

void tsm_trace_output(tsm_trace *trace, const tsm_traced *tensor, const char *name) {
    serve(add_output, (Request){trace, name, (tsm_traced *const *)&tensor});
}

typedef struct Finishing {
    Trace *trace;
    const char *notes;
} Finishing;

static void finish(Context *ctx, void *data) {
    (void)ctx;
    Finishing *finishing = data;
    trace_finish(finishing->trace);
    finishing->notes = trace_json(finishing->trace);
}

typedef struct Undoing {
    Trace *trace;
    TraceMark mark;
} Undoing;

static void undo(void *data) {
    const Undoing *undoing = data;
    trace_roll_back(undoing->trace, undoing->mark);
}

Source api_trace_source(Context *ctx, tsm_trace *owner) {
    report(ctx, owner);
    Undoing *undoing = NEW(ctx, Undoing);
    *undoing = (Undoing){owner->trace, trace_mark(owner->trace)};
    Cleanup *rollback = context_defer(ctx, undo, undoing);
    Finishing finishing = {owner->trace};
    tsm_status status = context_guard(owner->ctx, finish, &finishing);
    if (status != TSM_OK)
        fail(ctx, status, "%s", context_message(owner->ctx));
    Source source = {.graph = graph_copy(ctx, owner->trace->graph), .notes = finishing.notes};
    cleanup_run(rollback);
    return source;
}
