#include "command.h"

static int optimize(const Arguments *arguments) {
    if (!arguments->output)
        exit_usage(arguments->command, "optimize needs a file for the result: -o OUT.onnx");
    char *report;
    check(tsm_optimize(&(tsm_source){arguments->model}, arguments->options, arguments->output,
                       &report));
    print_report(report);
    return EXIT_DONE;
}

static const Flag flags[] = {
    {"output", "OUT.onnx", "the file to write; it may be the model itself", apply_output, 'o'},
    {NULL},
};

const Command optimize_command = {"optimize",
                                  "MODEL -o OUT.onnx [FLAGS]",
                                  "Simplify an ONNX model, and write it as ONNX for any runtime",
                                  {flags, size_flags, optimizer_flags},
                                  optimize};
