/* Each operation that computes, against the C library or values worked out by formula. */
#include <math.h>

#include "tracing.h"

typedef struct Case {
    const char *name;
    tsm_traced *result;
    double expected[6];
} Case;

static void check(Context *ctx, tsm_trace *trace, const Case *cases, int count, void *input) {
    for (int i = 0; i < count; i++)
        tsm_trace_output(trace, WITH("cast", cases[i].result, TSM_FLOAT64), cases[i].name);
    const tsm_model *model = compile_trace(ctx, trace);
    tsm_tensor **outputs = run_on(ctx, model, &input);
    for (int i = 0; i < count; i++) {
        double actual[6] = {0};
        memcpy(actual, outputs[i]->data, tsm_model_output(model, (size_t)i)->bytes);
        for (int k = 0; k < 6; k++)
            assert_string_equal(fabs(actual[k] - cases[i].expected[k]) < 1e-5 ? "" : cases[i].name,
                                "");
    }
}

#define CASE(name, expected, ...)                                                                  \
    {                                                                                              \
        name, OF(name, __VA_ARGS__), {                                                             \
            expected                                                                               \
        }                                                                                          \
    }

static void elementwise_operations(Context *ctx) {
    tsm_trace *trace = new_trace(ctx);
    const double x = 0.625, y = -0.5;
    tsm_traced *a = ARGUMENT("a", 1), *b = NUMBER(y);
    tsm_traced *ten = WITH("cast", OF("mul", a, NUMBER(16)), TSM_INT32);
    tsm_traced *three = tsm_trace_number(trace, TSM_INT32, 3);
    const Case cases[] = {
        CASE("neg", -x, a),
        CASE("abs", -y, b),
        CASE("sign", -1, b),
        CASE("floor", 0, a),
        CASE("ceil", 1, a),
        CASE("round", 1, a),
        CASE("sqrt", sqrt(x), a),
        CASE("exp", exp(x), a),
        CASE("log", log(x), a),
        CASE("tanh", tanh(x), a),
        CASE("erf", erf(x), a),
        CASE("sigmoid", 1 / (1 + exp(-x)), a),
        CASE("gelu", x * (1 + erf(x / sqrt(2))) / 2, a),
        CASE("gelu_tanh", x * (1 + tanh(0.7978845608 * (x + 0.044715 * pow(x, 3)))) / 2, a),
        CASE("silu", x / (1 + exp(-x)), a),
        CASE("hard_swish", x * (x + 3) / 6, a),
        CASE("sin", sin(x), a),
        CASE("cos", cos(x), a),
        CASE("asin", asin(x), a),
        CASE("acos", acos(x), a),
        CASE("atan", atan(x), a),
        CASE("not", 1, OF("less", a, b)),
        CASE("add", x + y, a, b),
        CASE("sub", x - y, a, b),
        CASE("mul", x * y, a, b),
        CASE("div", x / y, a, b),
        CASE("mod", x - floor(x / y) * y, a, b),
        CASE("fmod", fmod(x, y), a, b),
        CASE("pow", pow(x, y), a, b),
        CASE("minimum", y, a, b),
        CASE("maximum", x, a, b),
        CASE("log_add_exp", log(exp(x) + exp(y)), a, b),
        CASE("equal", 1, a, NUMBER(x)),
        CASE("less", 0, a, NUMBER(x)),
        CASE("less_equal", 1, b, a),
        CASE("and", 2, ten, three),
        CASE("or", 11, ten, three),
        CASE("xor", 9, ten, three),
        CASE("shift_left", 80, ten, three),
        CASE("shift_right", 1, ten, three),
        CASE("clamp", 0.5, a, b, NUMBER(0.5)),
        CASE("where", y, OF("less", a, b), a, b),
    };
    check(ctx, trace, cases, COUNT_OF(cases), &(float){(float)x});
}

static void operations_along_axes(Context *ctx) {
    tsm_trace *trace = new_trace(ctx);
    tsm_traced *x = ARGUMENT("x", 2, 3);
    tsm_traced *top = WITH("unbind", x, 0), *bottom = tsm_trace_describe(trace, top)->next;
    tsm_traced *rest = tsm_trace_describe(trace, WITH("split", x, -1, 1, 2))->next;
    const double low = 1 / (1 + exp(3)), high = 1 - low;
    const Case cases[] = {
        {"sum", OF("sum", x), {21}},
        {"prod", WITH("prod", x, 0), {4, 10, 18}},
        {"min", WITH("min", x, -1), {1, 4}},
        {"max", WITH("max", x, 1, 0), {6}},
        {"mean", WITH("mean", x, 1), {2, 5}},
        {"cumsum", WITH("cumsum", x, 1), {1, 3, 6, 4, 9, 15}},
        {"cumprod", WITH("cumprod", x, 0), {1, 2, 3, 4, 10, 18}},
        {"softmax", WITH("softmax", x, 0), {low, low, low, high, high, high}},
        {"matmul", OF("matmul", x, top), {14, 32}},
        {"argsort", WITH("argsort", WITH("flip", x, 1), 1, false), {2, 1, 0, 2, 1, 0}},
        {"top", WITH("argsort", x, 1, true, 2), {2, 1, 2, 1}},
        {"full", WITH("full", NUMBER(7), 2, 2), {7, 7, 7, 7}},
        {"arange", tsm_trace_apply(trace, "arange", TSM_NONE, TSM_NUMBERS(4)), {0, 1, 2, 3}},
        {"concat",
         tsm_trace_apply(trace, "concat", TSM_TENSORS(bottom, top), TSM_NUMBERS(0)),
         {4, 5, 6, 1, 2, 3}},
        {"stack",
         tsm_trace_apply(trace, "stack", TSM_TENSORS(bottom, top), TSM_NUMBERS(-1)),
         {4, 1, 5, 2, 6, 3}},
        {"split", rest, {2, 3, 5, 6}},
        {"expand", WITH("expand", WITH("unsqueeze", top, 1), -1, 2), {1, 1, 2, 2, 3, 3}},
        {"squeeze", WITH("sum", OF("squeeze", WITH("unsqueeze", x, 0)), 0), {5, 7, 9}},
        {"reshape", WITH("reshape", WITH("permute", x, 1, 0), -1), {1, 4, 2, 5, 3, 6}},
        {"slice", WITH("slice", x, 1, -1, -END, -2), {3, 1, 6, 4}},
    };
    check(ctx, trace, cases, COUNT_OF(cases), (float[]){1, 2, 3, 4, 5, 6});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(elementwise_operations),
        GUARDED_TEST(operations_along_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
