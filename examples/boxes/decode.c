/* Decodes a detector's deltas into boxes, written with slices and in-place updates. It compiles
 * into one loop, for any number of boxes. */
#include <stdio.h>

#include <tensmith/trace.h>

enum {
    MOST_BOXES = 100000,
    WIDTH = 640,
    HEIGHT = 480
};

static tsm_traced *combine(tsm_trace *trace, const char *operation, tsm_traced *a, tsm_traced *b) {
    return tsm_trace_apply(trace, operation, TSM_TENSORS(a, b), TSM_NONE);
}

static tsm_traced *number(tsm_trace *trace, double value) {
    return tsm_trace_number(trace, TSM_FLOAT32, value);
}

/* x[:, start:stop:step] */
static tsm_traced *columns(tsm_trace *trace, tsm_traced *x, int start, int stop, int step) {
    return tsm_trace_apply(trace, "slice", TSM_TENSORS(x), TSM_NUMBERS(1, start, stop, step));
}

static void clamp(tsm_trace *trace, tsm_traced *x, double low, double high) {
    tsm_trace_apply(trace, "clamp_", TSM_TENSORS(x, number(trace, low), number(trace, high)),
                    TSM_NONE);
}

static void trace_decoding(tsm_trace *trace) {
    const tsm_size sizes[] = {tsm_trace_dimension(trace, "count", 1, MOST_BOXES, 100), 4};
    tsm_traced *anchors = tsm_trace_argument(trace, "anchors", TSM_FLOAT32, sizes, NULL, 2);
    tsm_traced *deltas = tsm_trace_argument(trace, "deltas", TSM_FLOAT32, sizes, NULL, 2);

    tsm_traced *low = columns(trace, anchors, 0, 2, 1);
    tsm_traced *size = combine(trace, "sub", columns(trace, anchors, 2, 4, 1), low);
    tsm_traced *center = combine(trace, "add", columns(trace, deltas, 0, 2, 1), number(trace, 0.5));
    combine(trace, "mul_", center, size);
    combine(trace, "add_", center, low);

    tsm_traced *half =
        tsm_trace_apply(trace, "exp", TSM_TENSORS(columns(trace, deltas, 2, 4, 1)), TSM_NONE);
    combine(trace, "mul_", half, combine(trace, "mul", size, number(trace, 0.5)));

    tsm_traced *boxes = tsm_trace_apply(trace, "full", TSM_TENSORS(number(trace, 0)), sizes, 2);
    combine(trace, "assign", columns(trace, boxes, 0, 2, 1), combine(trace, "sub", center, half));
    combine(trace, "assign", columns(trace, boxes, 2, 4, 1), combine(trace, "add", center, half));
    clamp(trace, columns(trace, boxes, 0, 4, 2), 0, WIDTH);
    clamp(trace, columns(trace, boxes, 1, 4, 2), 0, HEIGHT);
    tsm_trace_output(trace, boxes, "boxes");
}

static tsm_status print_boxes(const tsm_model *model) {
    float anchors[] = {10, 20, 110, 220, 500, 400, 700, 500};
    float deltas[] = {0.25f, -0.5f, 0, 0, 0, 0, 0, 0};
    const int64_t sizes[] = {2, 4};
    const tsm_tensor inputs[] = {{anchors, TSM_FLOAT32, 2, sizes}, {deltas, TSM_FLOAT32, 2, sizes}};
    tsm_tensor *output;
    tsm_status status = tsm_evaluate(model, NULL, inputs, 2, &output, 1);
    for (int64_t row = 0; status == TSM_OK && row < output->sizes[0]; row++) {
        const float *box = (const float *)output->data + 4 * row;
        printf("box: %g %g %g %g\n", box[0], box[1], box[2], box[3]);
    }
    tsm_free(output);
    return status;
}

int main(void) {
    tsm_trace *trace = NULL;
    tsm_model *model = NULL;
    char *report = NULL;
    tsm_status status = tsm_trace_create(&trace);
    const tsm_source source = {.trace = trace};
    if (status == TSM_OK) {
        trace_decoding(trace);
        status = tsm_inspect(&source, NULL, TSM_REPORT_SUMMARY, &report);
    }
    if (status == TSM_OK) {
        puts(report);
        status = tsm_compile(&source, NULL, &model);
    }
    if (status == TSM_OK)
        status = print_boxes(model);
    if (status != TSM_OK)
        fprintf(stderr, "%s\n", tsm_last_error());
    tsm_model_free(model);
    tsm_free(report);
    tsm_trace_free(trace);
    return status != TSM_OK;
}
