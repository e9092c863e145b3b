/* Random layers, with the maps that follow them in real networks. */
#include <math.h>

#include "base/integer.h"
#include "support/random_steps.h"

int weight_shift(int64_t depth) {
    return (int)ceil(log2((double)depth + 1) / 2);
}

Item dot_product(Item a, Item b, int64_t depth, Value *value) {
    double spread = sqrt((double)depth);
    Item result = {value, a.bound * b.bound * (double)depth,
                   spread * hypot(a.noise * b.bound, b.noise * a.bound) / 2,
                   (int)min_i64(a.grid + b.grid, 100)};
    return rounded(result, spread * a.bound * b.bound);
}

static Item per_channel(Generator *gen, Item x, int axis) {
    Shape shape = {1, {value_dim(x.value, axis)}};
    while (shape.rank < value_rank(x.value) - axis)
        shape_push(&shape, dim(gen, 1));
    return new_constant(gen, x.value->type.dtype, &shape, 0);
}

Item batch_norm(Generator *gen, Item x, int axis) {
    static const Function functions[] = {FN_ADD, FN_SUB, FN_MUL, FN_DIV};
    for (int maps = draw(gen, 0, 3); maps > 0; maps--) {
        Function function = ONE_OF(gen, functions);
        Item constant = per_channel(gen, x, axis);
        if (function == FN_DIV) {
            Value *divisor = build_with_number(FN_ADD, constant.value, 3);
            x = (Item){build_binary(FN_DIV, x.value, divisor), x.bound, x.noise + 4};
        } else {
            x = one_in(gen, 4) ? combine(function, constant, x) : combine(function, x, constant);
        }
    }
    return x;
}

/* `input` is the layer's, and makes the residual where it fits. */
static Item epilogue(Generator *gen, Item x, Item input, int channel_axis) {
    x = batch_norm(gen, x, channel_axis);
    if (one_in(gen, 3)) {
        bool fits = type_equal(&input.value->type, &x.value->type);
        x = combine(FN_ADD, x, fits ? input : pick_typed(gen, &x.value->type, false));
    }
    return one_in(gen, 2) ? activate(gen, x) : x;
}

static Item swap_matrix_axes(Item x) {
    int rank = value_rank(x.value);
    return moved(x, build_move_axis(x.value, rank - 1, rank - 2));
}

static Item right_matrix(Generator *gen, Item a) {
    int rank = value_rank(a.value);
    int64_t depth = item_size(a, -1);
    int64_t rows = shape_product(gen->graph->exprs, &a.value->type.shape, 0, rank - 1)->constant;
    bool is_batched = one_in(gen, 2);
    Type type = {a.value->type.dtype};
    for (int axis = 0; is_batched && axis < rank - 2; axis++)
        shape_push(&type.shape, one_in(gen, 5) ? dim(gen, 1) : value_dim(a.value, axis));
    int64_t tallest = max_i64(max_i64(rows, depth * shape_max_elements(&type.shape)), 1);
    const Expr *columns = dim(gen, random_size(gen, MAX_ITEM_ELEMENTS / tallest));
    bool is_transposed = one_in(gen, 3);
    shape_push(&type.shape, is_transposed ? columns : dim(gen, depth));
    shape_push(&type.shape, is_transposed ? dim(gen, depth) : columns);
    Item b = a.noise * sqrt((double)depth) < 100 && one_in(gen, 2)
                 ? new_input(gen, type.dtype, &type.shape)
                 : new_constant(gen, type.dtype, &type.shape, weight_shift(depth));
    return is_transposed ? swap_matrix_axes(b) : b;
}

Item step_matmul(Generator *gen) {
    Item a = pick_ranked(gen, 2, 4);
    DType dtype = a.value->type.dtype;
    if (dtype != DTYPE_I32 && dtype != DTYPE_I64)
        a = tame_float(gen, a);
    if (one_in(gen, 4))
        a = swap_matrix_axes(a);
    bool may_square =
        item_size(a, -2) <= 2 * item_size(a, -1) && a.noise * (double)item_size(a, -1) < 100;
    Item b = may_square && one_in(gen, 4) ? swap_matrix_axes(a) : right_matrix(gen, a);
    Item product = dot_product(a, b, item_size(a, -1), build_matmul(a.value, b.value));
    if (!dtype_is(a.value->type.dtype, CLASS_FLOAT))
        return (Item){product.value};
    return epilogue(gen, product, a, value_rank(a.value) - 1);
}

/* Batch, channels and one to three spatial axes; only the batch may be empty. */
static Item pick_image(Generator *gen) {
    Item x = pick_ranked(gen, 3, 5);
    bool fits = item_size(x, 1) <= 70 && item_size(x, -1) <= 70;
    for (int axis = 1; axis < value_rank(x.value); axis++)
        fits &= item_size(x, axis) > 0;
    if (fits && !one_in(gen, 4))
        return x;
    static const int ranks[] = {1, 2, 2, 2, 3};
    int rank = ONE_OF(gen, ranks);
    Shape shape = {1, {dim(gen, draw(gen, 1, 2))}};
    shape_push(&shape, dim(gen, random_size(gen, 70)));
    double pixels = (double)MAX_ITEM_ELEMENTS / (double)shape_max_elements(&shape);
    for (int axis = 0; axis < rank; axis++)
        shape_push(&shape, dim(gen, draw(gen, 2, (int64_t)fmin(pow(pixels, 1.0 / rank), 20))));
    return new_input(gen, DTYPE_F32, &shape);
}

/* Every window covers at least one element. */
static Window random_window(Generator *gen, Item x) {
    static const int64_t kernels[] = {1, 2, 3, 3, 3, 5};
    Window window = {.rank = value_rank(x.value) - 2};
    bool is_pointwise = one_in(gen, 5);
    bool keeps_size = one_in(gen, 3);
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t size = item_size(x, axis + 2);
        int64_t kernel = is_pointwise ? 1 : ONE_OF(gen, kernels);
        int64_t dilation = size >= 2 && one_in(gen, 5) ? 2 : 1;
        int64_t reach = (kernel - 1) * dilation;
        int64_t before = keeps_size ? reach / 2 : draw(gen, 0, (reach + 1) / 2);
        int64_t after = keeps_size ? reach - before : draw(gen, 0, (reach + 1) / 2);
        window.kernel[axis] = kernel;
        window.dilation[axis] = dilation;
        window.stride[axis] = keeps_size || one_in(gen, 2) ? 1 : draw(gen, 2, 3);
        window.before[axis] = dim(gen, before);
        window.after[axis] = dim(gen, max_i64(after, reach + 1 - size - before));
    }
    return window;
}

/* Takes the pads out of the window, and into a node of their own. */
static Value *pad_explicitly(Generator *gen, Value *x, Window *window) {
    Shape before = {2, {dim(gen, 0), dim(gen, 0)}};
    Shape after = before;
    for (int axis = 0; axis < window->rank; axis++) {
        shape_push(&before, window->before[axis]);
        shape_push(&after, window->after[axis]);
        window->before[axis] = window->after[axis] = dim(gen, 0);
    }
    return build_pad(x, build_number(gen->graph, x->type.dtype, 0), &before, &after);
}

static Shape filter_shape(Generator *gen, Item x, const Window *window, int64_t groups) {
    int64_t channels = item_size(x, 1);
    int64_t pixels = max_i64(value_max_elements(x.value) / channels, 1);
    int64_t columns = groups == channels && !one_in(gen, 4) ? 1
                      : one_in(gen, 3)                      ? channels / groups
                                       : random_size(gen, MAX_ITEM_ELEMENTS / pixels / groups);
    Shape shape = {2, {dim(gen, groups * columns), dim(gen, channels / groups)}};
    for (int axis = 0; axis < window->rank; axis++)
        shape_push(&shape, dim(gen, window->kernel[axis]));
    return shape;
}

Item step_conv(Generator *gen) {
    Item x = tame_float(gen, pick_image(gen));
    DType dtype = x.value->type.dtype;
    Window window = random_window(gen, x);
    int64_t groups = one_in(gen, 4) ? item_size(x, 1) : one_in(gen, 2) ? draw(gen, 2, 5) : 1;
    while (item_size(x, 1) % groups != 0)
        groups--;
    Shape shape = filter_shape(gen, x, &window, groups);
    int64_t depth = shape.dims[1]->constant * window_taps(&window);
    Item weights = x.noise == 0 && depth < 100 && one_in(gen, 6)
                       ? new_input(gen, dtype, &shape)
                       : new_constant(gen, dtype, &shape, weight_shift(depth));
    shape.rank = 1;
    Value *bias = one_in(gen, 2) ? pick_typed(gen, &(Type){dtype, shape}, true).value : NULL;
    if (bias && !bias->is_constant && bias->node->op != OP_INPUT)
        bias = build_unary(FN_TANH, bias); /* which bounds it */
    Value *padded = one_in(gen, 6) ? pad_explicitly(gen, x.value, &window) : x.value;
    Item result =
        dot_product(x, weights, depth, build_conv(padded, weights.value, bias, &window, groups));
    result.bound += 2;
    result.noise += 6; /* a fast algorithm need not be exact */
    return epilogue(gen, result, x, 1);
}

/* A matmul or a convolution with constant weights; `window` is NULL for a matmul. */
static Item plain_layer(Generator *gen, Item x, const Window *window, int64_t groups) {
    int64_t depth = window ? item_size(x, 1) / groups * window_taps(window) : item_size(x, -1);
    int64_t rows = max_i64(value_max_elements(x.value) / max_i64(item_size(x, -1), 1), depth + 1);
    Shape shape =
        window
            ? filter_shape(gen, x, window, groups)
            : (Shape){2, {dim(gen, depth), dim(gen, random_size(gen, MAX_ITEM_ELEMENTS / rows))}};
    Item weights = new_constant(gen, x.value->type.dtype, &shape, weight_shift(depth));
    Item y = dot_product(x, weights, depth,
                         window ? build_conv(x.value, weights.value, NULL, window, groups)
                                : build_matmul(x.value, weights.value));
    y.noise += 6;
    int axis = window ? 1 : value_rank(y.value) - 1;
    return one_in(gen, 4) ? y : combine(FN_ADD, y, per_channel(gen, y, axis));
}

Item step_sibling_layers(Generator *gen) {
    bool convolves = one_in(gen, 2);
    Item x = tame_float(gen, convolves ? pick_image(gen) : pick_ranked(gen, 2, 4));
    Window window = convolves ? random_window(gen, x) : (Window){0};
    bool rectifies = one_in(gen, 2);
    for (int left = draw(gen, 2, 4);; left--) {
        Item y = plain_layer(gen, x, convolves ? &window : NULL, 1);
        if (rectifies)
            y.value = build_with_number(FN_MAX, y.value, 0);
        if (left == 1)
            return y;
        VEC_PUSH(gen->graph->ctx, gen->items, y);
    }
}

/* Scales and shifts before a layer, and after views of it. */
Item step_scaled_layer(Generator *gen) {
    bool convolves = one_in(gen, 2);
    Item x = tame_float(gen, convolves ? pick_image(gen) : pick_ranked(gen, 2, 4));
    Window window = convolves ? random_window(gen, x) : (Window){0};
    int axis = convolves ? 1 : value_rank(x.value) - 1;
    int64_t groups = convolves && item_size(x, 1) % 2 == 0 ? draw(gen, 1, 2) : 1;
    x = batch_norm(gen, x, axis);
    x.noise += 2;
    Item y = plain_layer(gen, x, convolves ? &window : NULL, groups);
    int to = draw(gen, 0, value_rank(y.value) - 1);
    y.value = build_move_axis(y.value, axis, to);
    if (one_in(gen, 2)) {
        const Expr *outer = shape_product(gen->graph->exprs, &y.value->type.shape, 0, to);
        y.value = build_regroup(y.value, 0, to, &(Shape){to > 0, {outer}});
        to = to > 0;
    }
    return batch_norm(gen, y, one_in(gen, 4) ? value_rank(y.value) - 1 : to);
}

Item step_transposed_product(Generator *gen) {
    Item a = swap_matrix_axes(tame_float(gen, pick_ranked(gen, 2, 4)));
    Item b = right_matrix(gen, a);
    return swap_matrix_axes(dot_product(a, b, item_size(a, -1), build_matmul(a.value, b.value)));
}

Item step_pool(Generator *gen) {
    Item x = pick_image(gen);
    Attrs attrs = {.pool = {.window = random_window(gen, x), .kind = REDUCE_MAX}};
    attrs.pool.rounds_up = one_in(gen, 3);
    if (one_in(gen, 2)) {
        attrs.pool.kind = REDUCE_MEAN;
        attrs.pool.counts_pads = one_in(gen, 2);
    }
    if (attrs.pool.kind == REDUCE_MEAN || x.value->type.dtype == DTYPE_BOOL)
        x = tame_float(gen, x);
    if (attrs.pool.kind == REDUCE_MEAN)
        x.noise += 4;
    Value *padded = one_in(gen, 8) ? pad_explicitly(gen, x.value, &attrs.pool.window) : x.value;
    return moved(x, build_node(gen->graph, OP_POOL, &padded, 1, &attrs));
}

static int random_axis(Generator *gen, Item x) {
    int last = value_rank(x.value) - 1;
    return one_in(gen, 2) ? last : draw(gen, 0, last);
}

Item step_softmax(Generator *gen) {
    Item x = tame_float(gen, pick_ranked(gen, 1, MAX_ITEM_RANK));
    return (Item){build_softmax(x.value, random_axis(gen, x)), 1, x.noise / 2 + 4};
}

/* A row may be flat, and then only a large epsilon keeps its noise from growing. */
Item step_normalize(Generator *gen) {
    Item x = tame_float(gen, pick_ranked(gen, 1, MAX_ITEM_RANK));
    int axis = random_axis(gen, x);
    double epsilon = x.noise == 0 ? 0.01 : 0.5;
    Value *normal = build_normalize(x.value, axis, epsilon, !one_in(gen, 3));
    Item result = {normal, 2 * x.bound / sqrt(epsilon), (x.noise + 3) / sqrt(epsilon) + 8};
    return batch_norm(gen, result, value_rank(normal) - 1);
}
