/* The public API on ranges and state. */
#include <string.h>

#include "support/harness.h"
#include "tensmith/tensmith.h"

#define assert_ok(call) assert_string_equal((call) == TSM_OK ? "" : tsm_last_error(), "")
#define assert_refused(call, status, words)                                                        \
    (assert_int_equal(call, status), assert_non_null(strstr(tsm_last_error(), words)))

/* An ONNX file. Its input x is float[n], and "old" is float[p]:
 * new = Concat(old, x), total = ReduceSum(new), y = Neg(x). */
static const char MODEL[] =
    "\010\010\072\231\001\012\042\012\003old\012\001x\022\003new\042\006Concat\052\013\012\004axi"
    "s\030\000\240\001\002\012\050\012\003new\022\005total\042\011ReduceSum\052\017\012\010keepdi"
    "ms\030\000\240\001\002\012\013\012\001x\022\001y\042\003Neg\022\001gZ\020\012\001x\022\013"
    "\012\011\010\001\022\005\012\003\022\001nZ\022\012\003old\022\013\012\011\010\001\022\005"
    "\012\003\022\001pb\007\012\005totalb\003\012\001yb\005\012\003newB\004\012\000\020\021";

static void free_model(void *model) {
    tsm_model_free(model);
}

static void free_state(void *state) {
    tsm_state_free(state);
}

static tsm_model *compile(Context *ctx, int64_t least, int64_t greatest, int64_t room) {
    tsm_options *options;
    tsm_model *model;
    assert_ok(tsm_options_create(&options));
    assert_ok(tsm_options_set_dim_range(options, "n", least, greatest));
    assert_ok(tsm_options_set_dim_range(options, "p", 0, room));
    assert_ok(tsm_options_set_state(options, "new", "old"));
    assert_ok(tsm_compile(&(tsm_source){NULL, MODEL, sizeof MODEL - 1}, options, &model));
    tsm_options_free(options);
    context_defer(ctx, free_model, model);
    return model;
}

static tsm_state *create_state(Context *ctx, const tsm_model *model) {
    tsm_state *state;
    assert_ok(tsm_state_create(model, &state));
    context_defer(ctx, free_state, state);
    return state;
}

static float values[] = {1, 2, 3, 4, 5};

static tsm_status evaluate(const tsm_model *model, tsm_state *state, int64_t size, float *total) {
    tsm_tensor *outputs[2];
    tsm_status status =
        tsm_evaluate(model, state, &(tsm_tensor){values, TSM_FLOAT32, 1, &size}, 1, outputs, 2);
    if (status == TSM_OK) {
        *total = *(float *)outputs[0]->data;
        assert_int_equal(outputs[1]->sizes[0], size);
        assert_true(((float *)outputs[1]->data)[size - 1] == -values[size - 1]);
    } else {
        assert_true(!outputs[0] && !outputs[1]);
    }
    tsm_free(outputs[0]);
    tsm_free(outputs[1]);
    return status;
}

static void a_state_serves_a_range_and_moves_to_a_roomier_model(Context *ctx) {
    const tsm_model *ranged = compile(ctx, 1, 4, 5), *fixed = compile(ctx, 2, 2, 50);
    const tsm_port *port = tsm_model_input(ranged, 0);
    assert_true(port->least_sizes[0] == 1 && port->sizes[0] == 4);
    assert_string_equal(port->dimensions[0], "n");
    tsm_state *state = create_state(ctx, ranged), *roomy = create_state(ctx, fixed);
    float total = 0, y[2];
    assert_ok(evaluate(ranged, state, 3, &total));
    assert_refused(evaluate(ranged, state, 5, &total), TSM_INVALID, "'n' has the range 1..4");
    assert_refused(evaluate(ranged, state, 3, &total), TSM_LIMIT, "state is full");
    assert_refused(evaluate(ranged, NULL, 1, &total), TSM_INVALID, "tsm_state_create");
    assert_refused(evaluate(ranged, roomy, 1, &total), TSM_INVALID, "another model");
    assert_ok(evaluate(ranged, state, 2, &total));
    assert_true(total == 9);

    const int64_t two = 2;
    const tsm_tensor x = {values, TSM_FLOAT32, 1, &two};
    const tsm_tensor outputs[] = {{&total, TSM_FLOAT32}, {y, TSM_FLOAT32, 1, &two}};
    assert_refused(tsm_run(ranged, state, &x, 1, outputs, 2), TSM_INVALID, "tsm_evaluate");
    assert_ok(tsm_state_copy(roomy, state));
    assert_ok(tsm_run(fixed, roomy, &x, 1, outputs, 2));
    assert_true(total == 12 && y[1] == -2);
    assert_ok(tsm_state_copy(state, roomy));
    assert_int_not_equal(evaluate(ranged, state, 1, &total), TSM_OK); /* it holds too much */
    assert_ok(tsm_state_reset(state));
    assert_ok(evaluate(ranged, state, 1, &total));
    assert_true(total == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(a_state_serves_a_range_and_moves_to_a_roomier_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
