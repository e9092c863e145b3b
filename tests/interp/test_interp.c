/* The interpreter against values worked out by hand, and against the plainest loops. */
#include <math.h>
#include <string.h>

#include "interp/interp.h"
#include "ir/build.h"
#include "support/compare.h"
#include "support/graph_text.h"
#include "support/harness.h"
#include "support/random_graph.h"

/* "float32[2] [1, 2]" */
static Tensor tensor_of(Context *ctx, const char *literal) {
    Graph *graph = graph_from_text(ctx, context_format(ctx, "c = constant %s", literal));
    const Attrs *attrs = &graph->nodes.at[0]->attrs;
    return (Tensor){attrs->constant.type.dtype, shape_bounds(&attrs->constant.type.shape),
                    attrs->constant.data};
}

/* Lines that make y from the constants a, b and c. */
typedef struct Case {
    const char *lines, *expected, *a, *b, *c;
} Case;

static Tensor evaluate(Context *ctx, const Case *test) {
    const char *operands[] = {test->a, test->b, test->c};
    Text text = {.ctx = ctx};
    for (int i = 0; i < COUNT_OF(operands) && operands[i]; i++)
        text_printf(&text, "%c = constant %s\n", 'a' + i, operands[i]);
    text_printf(&text, "%s\noutput(y)", test->lines);
    return interp_constant(graph_from_text(ctx, text.data)->outputs.at[0]->inputs[0]);
}

static void check_cases(Context *ctx, const Case *cases, int count) {
    for (int i = 0; i < count; i++) {
        Tensor got = evaluate(ctx, &cases[i]);
        Tensor expected = tensor_of(ctx, cases[i].expected);
        assert_tensors_close(ctx, &got, &expected, 1, 2e-7, cases[i].lines);
        heap_free((void *)got.data);
    }
}

static void float_functions(Context *ctx) {
    const char *halves = "float32[5] [-2.5, -0.5, 1.5, nan, -inf]";
    const char *points = "float32[3] [0, 1, -200]";
    const char *a = "float32[5] [-5.5, 5.5, 3, nan, 1]";
    const char *b = "float32[5] [3, -3, 3, 1, nan]";
    const Case cases[] = {
        {"y = neg(a)", "float32[5] [2.5, 0.5, -1.5, nan, inf]", halves},
        {"y = abs(a)", "float32[5] [2.5, 0.5, 1.5, nan, inf]", halves},
        {"y = sign(a)", "float32[5] [-1, -1, 1, nan, -1]", halves},
        {"y = floor(a)", "float32[5] [-3, -1, 1, nan, -inf]", halves},
        {"y = ceil(a)", "float32[5] [-2, 0, 2, nan, -inf]", halves},
        {"y = round(a)", "float32[5] [-2, 0, 2, nan, -inf]", halves},
        {"y = cast(a) to=int8", "int8[5] [-2, 0, 1, 0, -128]", halves},
        {"y = sqrt(a)", "float32[2] [1.5, nan]", "float32[2] [2.25, -1]"},
        {"y = exp(a)", "float32[3] [1, 2.7182818, 0]", points},
        {"y = log(a)", "float32[3] [-inf, 0, nan]", points},
        {"y = tanh(a)", "float32[3] [0, 0.7615942, -1]", points},
        {"y = erf(a)", "float32[3] [0, 0.8427008, -1]", points},
        {"y = sigmoid(a)", "float32[3] [0.5, 0.7310586, 0]", points},
        {"y = sin(a)", "float64[] [0.84147098]", "float64[] [1]"},
        {"y = cos(a)", "float64[] [0.54030231]", "float64[] [1]"},
        {"y = sub(a, b)", "float32[5] [-8.5, 8.5, 0, nan, nan]", a, b},
        {"y = mod(a, b)", "float32[5] [0.5, -0.5, 0, nan, nan]", a, b},
        {"y = fmod(a, b)", "float32[5] [-2.5, 2.5, 0, nan, nan]", a, b},
        {"y = min(a, b)", "float32[5] [-5.5, -3, 3, nan, nan]", a, b},
        {"y = max(a, b)", "float32[5] [3, 5.5, 3, nan, nan]", a, b},
        {"y = pow(b, b)", "float32[5] [27, -0.03703704, 27, 1, nan]", a, b},
        {"y = equal(a, b)", "bool[5] [0, 0, 1, 0, 0]", a, b},
        {"y = less(a, b)", "bool[5] [1, 0, 0, 0, 0]", a, b},
        {"y = less_equal(a, b)", "bool[5] [1, 0, 1, 0, 0]", a, b},
        {"y = div(b, a)", "float32[3] [inf, 3, -0.5]", points, "float32[3] [1, 3, 100]"},
        {"y = add(a, b)", "float16[2] [2048, inf]", "float16[2] [2048, 65504]",
         "float16[2] [1, 16]"},
        {"y = mul(a, a)", "bfloat16[] [288]", "bfloat16[] [17]"},
    };
    check_cases(ctx, cases, COUNT_OF(cases));
}

static void integer_and_boolean_functions(Context *ctx) {
    const char *a = "int64[5] [-7, 7, -5, 1, -9223372036854775808]";
    const char *b = "int64[5] [2, -2, 3, 0, -1]";
    const char *large = "uint64[2] [18446744073709551615, 2]";
    const char *small = "uint64[2] [10, 9223372036854775808]";
    const char *p = "bool[4] [0, 0, 1, 1]";
    const char *q = "bool[4] [0, 1, 0, 1]";
    const Case cases[] = {
        {"y = div(a, b)", "int64[5] [-3, -3, -1, 0, -9223372036854775808]", a, b},
        {"y = mod(a, b)", "int64[5] [1, -1, 1, 0, 0]", a, b},
        {"y = fmod(a, b)", "int64[5] [-1, 1, -2, 0, 0]", a, b},
        {"y = abs(a)", "int64[5] [7, 7, 5, 1, -9223372036854775808]", a},
        {"y = sign(a)", "int64[5] [1, -1, 1, 0, -1]", b},
        {"y = pow(a, b)", "int8[6] [-8, 0, -1, 1, 1, -13]", "int8[6] [-2, 2, -1, -1, 0, 3]",
         "int8[6] [3, -1, -3, -2, 0, 5]"},
        {"y = add(a, a)", "int8[2] [-56, 0]", "int8[2] [100, -128]"},
        {"y = neg(a)", "uint8[1] [255]", "uint8[1] [1]"},
        {"y = div(a, b)", "uint64[2] [1844674407370955161, 0]", large, small},
        {"y = less(a, b)", "bool[2] [0, 1]", large, small},
        {"y = min(a, b)", "uint64[2] [10, 2]", large, small},
        {"y = not(a)", "bool[4] [1, 1, 0, 0]", p},
        {"y = and(a, b)", "bool[4] [0, 0, 0, 1]", p, q},
        {"y = or(a, b)", "bool[4] [0, 1, 1, 1]", p, q},
        {"y = xor(a, b)", "bool[4] [0, 1, 1, 0]", p, q},
        {"y = select(a, b, c)", "float32[2] [1, 4]", "bool[2] [1, 0]", "float32[2] [1, nan]",
         "float32[2] [nan, 4]"},
    };
    check_cases(ctx, cases, COUNT_OF(cases));
}

static void reductions(Context *ctx) {
    const char *a = "int32[2, 3] [1, -2, 3, 4, -5, -6]";
    const char *empty = "float32[1, 0] []";
    const Case cases[] = {
        {"y = reduce(a) kind=sum axes=[0]", "int32[1, 3] [5, -7, -3]", a},
        {"y = reduce(a) kind=product axes=[0, 1]", "int32[1, 1] [-720]", a},
        {"y = reduce(a) kind=min axes=[1]", "int32[2, 1] [-2, -6]", a},
        {"y = reduce(a) kind=mean axes=[1]", "int32[2, 1] [0, -2]", a},
        {"y = reduce(a) kind=max axes=[0]", "float32[1] [nan]", "float32[3] [1, nan, 2]"},
        {"y = reduce(a) kind=sum axes=[0]", "float32[1] [1]", "float32[3] [1e10, 1, -1e10]"},
        {"y = reduce(a) kind=min axes=[0]", "bool[1] [0]", "bool[2] [1, 0]"},
        {"y = reduce(a) kind=sum axes=[1]", "float32[1, 1] [0]", empty},
        {"y = reduce(a) kind=max axes=[1]", "float32[1, 1] [-inf]", empty},
        {"y = reduce(a) kind=mean axes=[1]", "float32[1, 1] [nan]", empty},
        {"y = reduce(a) kind=mean axes=[0]", empty, empty},
    };
    check_cases(ctx, cases, COUNT_OF(cases));
}

static void movements(Context *ctx) {
    const char *a = "int16[2, 3] [1, 2, 3, 4, 5, 6]";
    const Case cases[] = {
        {"y = iota shape=[3]", "int64[3] [0, 1, 2]"},
        {"t = transpose(a) order=[1, 0]\ny = reshape(t) shape=[6]", "int16[6] [1, 4, 2, 5, 3, 6]",
         a},
        {"y = slice(a) starts=[1, 2] steps=[-1, -2] sizes=[2, 2]", "int16[2, 2] [6, 4, 3, 1]", a},
        {"n = neg(a)\ny = slice(n) starts=[1, 0] steps=[1, 1] sizes=[1, 3]",
         "int16[1, 3] [-4, -5, -6]", a},
        {"y = slice(a) starts=[0, 9] steps=[1, -1] sizes=[2, 0]", "int16[2, 0] []", a},
        {"y = broadcast(a) shape=[2, 2]", "int8[2, 2] [1, 1, 2, 2]", "int8[2, 1] [1, 2]"},
        {"y = pad(a, b) before=[1, 0] after=[0, 1]",
         "int16[3, 4] [9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9]", a, "int16[] [9]"},
        {"y = pad(a, b) before=[1, 0] after=[1, 1]", "int8[2, 2] [9, 9, 9, 9]", "int8[0, 1] []",
         "int8[] [9]"},
        {"y = concat(b, c, a) axis=1", "int16[2, 4] [7, 1, 2, 3, 8, 4, 5, 6]", a,
         "int16[2, 1] [7, 8]", "int16[2, 0] []"},
        {"y = gather(a, b) axis=1", "int16[2, 1, 3] [3, 1, 2, 6, 4, 5]", a,
         "int32[1, 3] [-1, -3, 1]"},
        {"y = gather(a, b) axis=0", "int16[3] [4, 5, 6]", a, "int64[] [1]"},
    };
    check_cases(ctx, cases, COUNT_OF(cases));
}

static void layers(Context *ctx) {
    const char *row = "float32[1, 1, 5] [1, 2, 3, 4, 5]";
    const char *pixels = "float32[1, 2, 2] [1, 2, 3, 4]";
    const Case cases[] = {
        {"y = matmul(a, b)", "int32[2, 1, 1] [17, 53]", "int32[2, 1, 2] [1, 2, 3, 4]",
         "int32[2, 2, 1] [5, 6, 7, 8]"},
        {"y = matmul(a, b)", "float32[1, 2] [0, 0]", "float32[1, 0] []", "float32[0, 2] []"},
        {"y = conv(a, b, c) window={kernel=[2] stride=[2] dilation=[2] before=[1]}",
         "float32[1, 1, 2] [120, 142]", row, "float32[1, 1, 2] [1, 10]", "float32[1] [100]"},
        {"y = pool(a) kind=mean window={kernel=[2] stride=[2]} rounds_up=true counts_pads=true",
         "float32[1, 1, 3] [1.5, 3.5, 5]", row},
        {"y = pool(a) kind=mean window={kernel=[3] stride=[4] before=[1] after=[1]}",
         "float32[1, 1, 2] [1.5, 4.5]", row},
        {"y = pool(a) kind=mean window={kernel=[3] stride=[4] before=[1] after=[1]} counts_pads=1",
         "float32[1, 1, 2] [1, 3]", row},
        {"y = pool(a) kind=mean window={kernel=[1] stride=[4] before=[1]}",
         "float32[1, 1, 2] [0, 4]", row},
        {"y = pool(a) kind=max window={kernel=[2, 1] dilation=[2, 1] before=[0, 1]}",
         "int8[1, 1, 1, 3] [-128, -1, -2]", "int8[1, 1, 3, 2] [-1, -6, 9, 9, -5, -2]"},
        {"y = softmax(a) axis=0", "float32[2, 2] [0.5, 0, 0.5, 1]",
         "float32[2, 2] [1000, -inf, 1000, 0]"},
        {"y = normalize(a) axis=0 epsilon=3 centers=true", "float16[2] [-0.5, 0.5]",
         "float16[2] [1, 3]"},
        {"y = normalize(a) axis=0 epsilon=11", "float32[2] [0.25, 0.75]", "float32[2] [1, 3]"},
        {"y = packed_matmul(a, b) columns=3", "float32[1, 3] [31, 42, 65]", "float32[1, 2] [1, 10]",
         "float32[2, 2, 2] [1, 2, 3, 4, 5, 0, 6, 0]"},
        {"y = packed_conv(a, b) window={kernel=[2]} columns=1", "float32[1, 1, 1] [4321]", pixels,
         "float32[1, 1, 4, 2] [1, 0, 10, 0, 100, 0, 1000, 0]"},
        {"y = depthwise_conv(a, b) window={kernel=[2]}", "float32[1, 1, 2] [301, 4020]", pixels,
         "float32[1, 2, 2] [1, 10, 100, 1000]"},
        {"y = pixel_pool(a) kind=mean window={kernel=[2]}", "float32[1, 1, 2] [2, 3]", pixels},
    };
    check_cases(ctx, cases, COUNT_OF(cases));
}

static double element(const Tensor *tensor, const Ints *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->sizes.count; axis++) {
        if (index->at[axis] < 0 || index->at[axis] >= tensor->sizes.at[axis])
            return 0;
        offset = offset * tensor->sizes.at[axis] + index->at[axis];
    }
    return scalar_load(tensor->dtype, tensor->data, (size_t)offset).f;
}

static Ints index_of(const Tensor *tensor, int64_t offset) {
    Ints index = tensor->sizes;
    for (int axis = index.count - 1; axis >= 0; offset /= tensor->sizes.at[axis--])
        index.at[axis] = offset % tensor->sizes.at[axis];
    return index;
}

static double conv_element(const Node *node, const Tensor *operands, const Ints *at) {
    const Window *window = &node->attrs.conv.window;
    const Tensor *w = &operands[1];
    int64_t filter_size = tensor_elements(w) / w->sizes.at[0];
    int64_t group = at->at[1] / (w->sizes.at[0] / node->attrs.conv.groups);
    double sum = node->input_count == 3 ? element(&operands[2], &(Ints){1, {at->at[1]}}) : 0;
    for (int64_t i = 0; i < filter_size; i++) {
        Ints tap = index_of(w, at->at[1] * filter_size + i);
        Ints source = {at->count, {at->at[0], group * w->sizes.at[1] + tap.at[1]}};
        for (int axis = 0; axis < window->rank; axis++)
            source.at[axis + 2] = at->at[axis + 2] * window->stride[axis] +
                                  tap.at[axis + 2] * window->dilation[axis] -
                                  window->before[axis]->constant;
        sum += element(w, &tap) * element(&operands[0], &source);
    }
    return sum;
}

static double matmul_element(const Tensor *operands, const Ints *at) {
    Ints left = *at;
    Ints right = operands[1].sizes.count == 2 ? (Ints){2, {0, at->at[at->count - 1]}} : *at;
    double sum = 0;
    for (int64_t k = 0; k < operands[0].sizes.at[at->count - 1]; k++) {
        left.at[left.count - 1] = right.at[right.count - 2] = k;
        sum += element(&operands[0], &left) * element(&operands[1], &right);
    }
    return sum;
}

static double defined_element(const Node *node, const Tensor *operands, const Ints *at) {
    if (node->op == OP_CONV)
        return conv_element(node, operands, at);
    if (node->op == OP_MATMUL)
        return matmul_element(operands, at);
    Ints inverse = permutation_inverse(&node->attrs.order);
    Ints source = permutation_compose(at, &inverse);
    return element(operands, &source);
}

static void blocked_loops_agree_with_the_definitions(Context *ctx) {
    Random random = {7};
    int checked = 0;
    for (uint64_t seed = 0; seed < 150; seed++) {
        Graph *graph = random_graph(ctx, seed, 8);
        const Tensor *inputs = random_inputs(graph, seed);
        for (int i = 0; i < graph->nodes.count; i++) {
            const Node *node = graph->nodes.at[i];
            if ((node->op != OP_CONV && node->op != OP_MATMUL && node->op != OP_TRANSPOSE) ||
                node->results->type.dtype != DTYPE_F32 || value_max_elements(node->results) == 0)
                continue;
            const Tensor *operands = interp_values(graph, inputs, node->inputs, node->input_count);
            const Tensor *got = interp_values(graph, inputs, &node->results, 1);
            for (int sample = 0; sample < 60; sample++) {
                Ints at = index_of(got, random_int(&random, 0, tensor_elements(got) - 1));
                assert_true(fabs(element(got, &at) - defined_element(node, operands, &at)) < 1e-4);
            }
            checked++;
        }
    }
    assert_true(checked > 150);
}

static const char symbolic[] = "symbol n 1..4\n"
                               "x = input int32[n]\n"
                               "i = input int32[n + 1]\n"
                               "g = gather(x, i) axis=0 @ \"lookup\"\n"
                               "y = slice(g) starts=[n - 2] steps=[1] sizes=[2] @ \"tail\"\n"
                               "output(y)\noutput(y)\noutput(x)\n";

static Tensor *run_symbolic(Context *ctx, const char *const *literals) {
    const Tensor inputs[] = {tensor_of(ctx, literals[0]), tensor_of(ctx, literals[1])};
    return interp_graph(graph_from_text(ctx, symbolic), inputs);
}

static void inputs_define_the_symbols_and_each_result_is_its_own_block(Context *ctx) {
    const char *const inputs[] = {"int32[3] [5, 6, 7]", "int32[4] [0, -1, 1, 0]"};
    Tensor *got = run_symbolic(ctx, inputs);
    const char *const expected[] = {"int32[2] [7, 6]", "int32[2] [7, 6]", inputs[0]};
    for (int i = 0; i < COUNT_OF(expected); i++) {
        Tensor tensor = tensor_of(ctx, expected[i]);
        assert_tensors_close(ctx, &got[i], &tensor, 1, 0, expected[i]);
        heap_free((void *)got[i].data);
    }
}

static void run_and_drop(Context *ctx, void *literals) {
    run_symbolic(ctx, literals);
}

static void bad_inputs_fail(Context *ctx) {
    const char *cases[][3] = {
        {"int64[1] [0]", "int32[2] [0, 0]", "input 'x' must be int32[n], but is int64[1]"},
        {"int32[] [0]", "int32[2] [0, 0]", "input 'x' must be int32[n], but is int32[]"},
        {"int32[0] []", "int32[1] [0]", "the dimension 'n' is 0, but must be from 1 to 4"},
        {"int32[2] [0, 0]", "int32[2] [0, 0]", "input 'i' must be int32[n + 1]"},
        {"int32[2] [0, 0]", "int32[3] [0, 2, 0]", "node 'lookup': the index 2 is out of range"},
        {"int32[2] [0, 0]", "int32[3] [0, -3, 0]", "the index -3 is out of range"},
        {"int32[1] [0]", "int32[2] [0, 0]", "node 'tail': with these inputs, the slice lies"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_fails(ctx, run_and_drop, cases[i], TSM_INVALID, cases[i][2]);
}

static void a_long_chain_starts_from_unaligned_data(Context *ctx) {
    char *bytes = NEW_ARRAY(ctx, char, 9);
    memcpy(bytes + 1, (float[]){1, -2}, 8);
    Graph *graph = graph_create(expr_pool_create(ctx));
    Value *step = build_constant(graph, &(Tensor){DTYPE_F32, {1, {2}}, bytes + 1});
    Value *sum = step;
    for (int i = 1; i < 100000; i++)
        sum = build_binary(FN_ADD, sum, step);
    Tensor got = interp_constant(sum);
    Tensor expected = tensor_of(ctx, "float32[2] [100000, -200000]");
    assert_tensors_close(ctx, &got, &expected, 1, 0, "the sum");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(float_functions),
        GUARDED_TEST(integer_and_boolean_functions),
        GUARDED_TEST(reductions),
        GUARDED_TEST(movements),
        GUARDED_TEST(layers),
        GUARDED_TEST(blocked_loops_agree_with_the_definitions),
        GUARDED_TEST(inputs_define_the_symbols_and_each_result_is_its_own_block),
        GUARDED_TEST(bad_inputs_fail),
        GUARDED_TEST(a_long_chain_starts_from_unaligned_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
