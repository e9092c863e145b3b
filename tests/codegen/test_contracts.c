/* The contracts of kernels and of the calling convention. */
#include "support/harness.h"

#include <dlfcn.h>
#include <string.h>

#include "codegen/codegen.h"
#include "interp/interp.h"
#include "ir/build.h"
#include "runtime/kernel.h"
#include "support/compare.h"
#include "support/compiled.h"
#include "support/graph_text.h"
#include "support/random_graph.h"
#include "toolchain/toolchain.h"

static Value *constant(Graph *graph, Ints sizes) {
    Tensor tensor = random_eighths(graph->ctx, sizes);
    return build_constant(graph, &tensor);
}

/* relu(x w + b) + residual, and the softmax of its products with itself, for 1 to 300 rows. */
static Graph *layer_of_any_height(Context *ctx) {
    Graph *graph = graph_create(expr_pool_create(ctx));
    const Expr *rows = expr_symbol(graph->exprs, "rows", 1, 300);
    Value *x = build_input(graph, "x", &(Type){DTYPE_F32, {2, {rows, expr_const(rows->pool, 40)}}});
    Value *residual =
        build_input(graph, "residual", &(Type){DTYPE_F32, {2, {rows, expr_const(rows->pool, 70)}}});
    Value *y = build_matmul(x, constant(graph, (Ints){2, {40, 70}}));
    y = build_with_number(FN_MAX, build_binary(FN_ADD, y, constant(graph, (Ints){1, {70}})), 0);
    build_output(build_binary(FN_ADD, y, residual), "y");
    build_output(build_softmax(build_matmul(x, build_move_axis(x, 1, 0)), 1), "attention");
    return graph;
}

static Outcome run_with_rows(Context *ctx, const Bundle *bundle, Tensor inputs[2], int64_t rows,
                             int64_t residual_rows) {
    inputs[0] = random_eighths(ctx, (Ints){2, {rows, 40}});
    inputs[1] = random_eighths(ctx, (Ints){2, {residual_rows, 70}});
    return run_fenced(ctx, bundle, inputs, run_in_reverse, NULL);
}

static void one_matmul_serves_every_row_count(Context *ctx) {
    const Bundle *bundle = compile_graph(layer_of_any_height(ctx), "native", 2);
    static const int64_t heights[] = {1, 2, 7, 16, 49, 65, 299, 300};
    Tensor inputs[2];
    for (int i = 0; i < COUNT_OF(heights); i++) {
        Outcome outcome = run_with_rows(ctx, bundle, inputs, heights[i], heights[i]);
        assert_int_equal(outcome.status, TSB_OK);
        assert_tensors_close(ctx, outcome.outputs, interp_graph(layer_of_any_height(ctx), inputs),
                             2, 1e-6, "symbolic rows");
        /* The work follows the size: nothing past the result has been written. */
        const uint8_t *past = (const uint8_t *)outcome.outputs[0].data + heights[i] * 70 * 4;
        assert_true(heights[i] == 300 || (past[0] == 0xff && past[3] == 0xff));
    }
    assert_int_equal(run_with_rows(ctx, bundle, inputs, 301, 301).status, TSB_WRONG_SIZES);
    assert_int_equal(run_with_rows(ctx, bundle, inputs, 0, 0).status, TSB_WRONG_SIZES);
    assert_int_equal(run_with_rows(ctx, bundle, inputs, 5, 6).status, TSB_WRONG_SIZES);
}

enum {
    HEIGHT = 13,
    WIDTH = 11,
    CHANNELS = 20,
    RING_ROWS = 3,
    ROW_FLOATS = WIDTH * CHANNELS
};

/* A 3x3 convolution with bias and ReLU, between images whose channels are last. */
static Graph *conv_of_pixels(Context *ctx, int64_t stride, int64_t groups) {
    Graph *graph = graph_create(expr_pool_create(ctx));
    const Expr *one = expr_const(graph->exprs, 1);
    const Window window = {2, {3, 3}, {stride, stride}, {1, 1}, {one, one}, {one, one}};
    const Type type = {
        DTYPE_F32, shape_from_ints(graph->exprs, (const int64_t[]){1, HEIGHT, WIDTH, CHANNELS}, 4)};
    Value *y = build_conv(build_move_axis(build_input(graph, "x", &type), 3, 1),
                          constant(graph, (Ints){4, {CHANNELS, CHANNELS / groups, 3, 3}}),
                          constant(graph, (Ints){1, {CHANNELS}}), &window, groups);
    build_output(build_move_axis(build_with_number(FN_MAX, y, 0), 1, 3), "y");
    return graph;
}

static void close_library(void *library) {
    dlclose(library);
}

/* Builds the program's sources, with its first kernel exported. */
static tsr_kernel *load_first_kernel(const Program *program) {
    Context *ctx = program->ctx;
    const char *folder = temporary_folder(ctx);
    directory_create(ctx, path_join(ctx, folder, "runtime"));
    Sources sources = codegen_bundle(program, "ring", 0);
    NameList files = {0};
    for (int i = 0; i < sources.files.count; i++) {
        SourceFile file = sources.files.at[i];
        if (strcmp(file.path, "ring.c") == 0)
            file.text = context_format(ctx,
                                       "%s__attribute__((visibility(\"default\"))) "
                                       "tsr_kernel *const exported = kernel_0;\n",
                                       file.text);
        file_write_whole(ctx, path_join(ctx, folder, file.path), file.text, strlen(file.text));
        VEC_PUSH(ctx, files, file.path);
    }
    Toolchain toolchain = toolchain_open(ctx, program->target, folder);
    toolchain_build(&toolchain, folder, files, path_join(ctx, folder, "ring.so"));
    void *library = dlopen(path_join(ctx, folder, "ring.so"), RTLD_NOW);
    assert_non_null(library);
    context_defer(ctx, close_library, library);
    return *(tsr_kernel *const *)dlsym(library, "exported");
}

static void **step_buffers(Context *ctx, const Step *step, void *input, void *output) {
    void **buffers = NEW_ARRAY(ctx, void *, step->buffers.count);
    for (int i = 0; i < step->buffers.count; i++) {
        const Buffer *buffer = step->buffers.at[i];
        buffers[i] = buffer->space == SPACE_INPUT ? input
                     : buffer->space == SPACE_OUTPUT
                         ? output
                         : (void *)interp_constant(buffer->constant).data;
    }
    return buffers;
}

static void check_ring(Context *ctx, int64_t stride, int64_t groups, const char *ring_argument) {
    Graph *graph = conv_of_pixels(ctx, stride, groups);
    const Tensor *image = random_inputs(graph, 1);
    const Tensor *expected = interp_graph(graph, image);
    Program *program = plan_graph(graph, "native", 1);
    assert_int_equal(program->steps.count, 1);
    Kernel *kernel = program->steps.at[0].kernel;
    VEC_PUSH(ctx, kernel->arguments,
             ((Argument){ring_argument, ARGUMENT_SIZE, expr_const(graph->exprs, RING_ROWS)}));
    tsr_kernel *run = load_first_kernel(program);

    float *ring = fenced_alloc(ctx, sizeof(float) * RING_ROWS * ROW_FLOATS);
    Tensor got = *expected;
    got.data = fenced_alloc(ctx, tensor_bytes(expected));
    tsr_work work = {step_buffers(ctx, &program->steps.at[0], ring, (void *)got.data), NULL,
                     fenced_alloc(ctx, (size_t)program->scratch_bytes), 0};
    const int64_t width = expected->sizes.at[2];
    for (int64_t y = 0, filled = 0; y < expected->sizes.at[1]; y++) {
        Range needed = kernel_input_rows(kernel, (Range){y * width, (y + 1) * width});
        assert_true(needed.end - needed.begin <= RING_ROWS);
        for (; filled < needed.end; filled++)
            memcpy(ring + filled % RING_ROWS * ROW_FLOATS,
                   (const float *)image->data + filled * ROW_FLOATS, sizeof(float) * ROW_FLOATS);
        run(&work, &(tsr_box){{0, y * width, 0}, {1, (y + 1) * width, CHANNELS}});
    }
    assert_tensors_close(ctx, &got, expected, 1, 0, "from a ring");
}

static void a_convolution_runs_row_by_row_from_a_ring(Context *ctx) {
    for (int64_t stride = 1; stride <= 2; stride++) {
        check_ring(ctx, stride, 1, "image.ring_rows");
        check_ring(ctx, stride, CHANNELS, "slide.image.ring_rows");
    }
}

static void tasks_may_run_one_by_one_in_reverse(Context *ctx) {
    const Tensor inputs[] = {random_eighths(ctx, (Ints){2, {300, 40}}),
                             random_eighths(ctx, (Ints){2, {300, 70}})};
    Outcome alone =
        run_fenced(ctx, compile_graph(layer_of_any_height(ctx), "native", 1), inputs, NULL, NULL);
    int parallel_steps = 0;
    Outcome reversed = run_fenced(ctx, compile_graph(layer_of_any_height(ctx), "native", 5), inputs,
                                  run_in_reverse, &parallel_steps);
    assert_true(parallel_steps >= 3);
    for (int i = 0; i < 2; i++)
        assert_memory_equal(reversed.outputs[i].data, alone.outputs[i].data,
                            tensor_bytes(&alone.outputs[i]));
}

static void an_index_out_of_range_is_reported(Context *ctx) {
    const Bundle *bundle =
        compile_graph(graph_from_text(ctx, "tensmith_ir 1\n"
                                           "x = input name=\"x\" float32[5, 20]\n"
                                           "i = input name=\"i\" int64[1]\n"
                                           "y = gather(x, i) axis=0\n"
                                           "output(y) name=\"y\"\n"),
                      "native", 1);
    static const int64_t indices[] = {-5, 4, 5, -6, INT64_MAX, INT64_MIN};
    for (int i = 0; i < COUNT_OF(indices); i++) {
        const Tensor inputs[] = {random_eighths(ctx, (Ints){2, {5, 20}}),
                                 {DTYPE_I64, {1, {1}}, &indices[i]}};
        assert_int_equal(run_fenced(ctx, bundle, inputs, NULL, NULL).status,
                         i < 2 ? TSB_OK : TSB_BAD_INDEX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {GUARDED_TEST(one_matmul_serves_every_row_count),
                                       GUARDED_TEST(a_convolution_runs_row_by_row_from_a_ring),
                                       GUARDED_TEST(tasks_may_run_one_by_one_in_reverse),
                                       GUARDED_TEST(an_index_out_of_range_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
