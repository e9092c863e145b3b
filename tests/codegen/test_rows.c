/* Scans, sorts and suppressions of every size, in fenced memory and shared between tasks. */
#include "support/harness.h"

#include "interp/interp.h"
#include "support/compare.h"
#include "support/compiled.h"
#include "support/graph_text.h"
#include "support/random_graph.h"

static const char *const BODY = "x = input float32[2, m, n]\n"
                                "boxes = input float32[2, n, 4]\n"
                                "zero = constant float32[] [0]\n"
                                "half = constant float32[] [0.5]\n"
                                "truth = cast(x) to=bool\n"
                                "whole = cast(x) to=int16\n"
                                "wide = cast(x) to=float64\n"
                                "a = scan(x) kind=sum axis=1 excludes=true\n"
                                "b = scan(x) kind=max axis=2 reverses=true\n"
                                "c = scan(truth) kind=min axis=0 excludes=true\n"
                                "d = sort(x) count=min(n, 3) descends=true\n"
                                "e = sort(whole) count=n\n"
                                "f = sort(wide) count=n / 3\n"
                                "g = sort(truth) count=n / 2\n"
                                "h = sort(truth) count=n descends=true\n"
                                "i = suppress(boxes, x, half, zero) count=min(n, 40)\n"
                                "j = suppress(boxes, x, zero, half) count=n\n"
                                "output(a)\noutput(b)\noutput(c)\noutput(d)\noutput(e)\n"
                                "output(f)\noutput(g)\noutput(h)\noutput(i)\noutput(j)\n";

static void check_sizes(Context *ctx, const char *target, int longest) {
    static const int64_t sizes[][2] = {{1, 1}, {3, 0}, {0, 5}, {2, 33}, {40, 97}, {9, 700}};
    const char *text = context_format(ctx, "symbol m 0..40\nsymbol n 0..%d\n%s", longest, BODY);
    const Bundle *bundle = compile_graph(graph_from_text(ctx, text), target, 3);
    const Graph *graph = graph_from_text(ctx, text);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const Tensor inputs[] = {random_eighths(ctx, (Ints){3, {2, sizes[i][0], sizes[i][1]}}),
                                 random_eighths(ctx, (Ints){3, {2, sizes[i][1], 4}})};
        Outcome outcome = run_fenced(ctx, bundle, inputs, run_in_reverse, NULL);
        assert_int_equal(outcome.status, TSB_OK);
        assert_tensors_close(ctx, outcome.outputs, interp_graph(graph, inputs),
                             graph->outputs.count, 0, target);
    }
}

static void rows_work_in_scratch(Context *ctx) {
    for (int i = 0; runnable_target(ctx, i); i++)
        check_sizes(ctx, runnable_target(ctx, i), 700);
}

static void longer_rows_work_in_the_arena(Context *ctx) {
    check_sizes(ctx, "native", 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {GUARDED_TEST(rows_work_in_scratch),
                                       GUARDED_TEST(longer_rows_work_in_the_arena)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
