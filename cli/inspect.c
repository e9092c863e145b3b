#include <string.h>

#include "command.h"

static int inspect(const Arguments *arguments) {
    char *report;
    check(tsm_inspect(&(tsm_source){arguments->model}, arguments->options, arguments->report,
                      &report));
    print_report(report);
    return EXIT_DONE;
}

static void choose_report(Arguments *arguments, tsm_report report) {
    if (arguments->report != TSM_REPORT_SUMMARY && arguments->report != report)
        exit_usage(arguments->command, "give --json or one --ir, not both");
    arguments->report = report;
}

static void apply_json(Arguments *arguments, const char *flag, const char *value) {
    (void)flag, (void)value;
    choose_report(arguments, TSM_REPORT_JSON);
}

static void apply_ir(Arguments *arguments, const char *flag, const char *value) {
    static const struct {
        const char *name;
        tsm_report report;
    } stages[] = {{"imported", TSM_REPORT_IMPORTED},
                  {"optimized", TSM_REPORT_OPTIMIZED},
                  {"lowered", TSM_REPORT_LOWERED},
                  {"program", TSM_REPORT_PROGRAM}};
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        if (strcmp(value, stages[i].name) == 0) {
            choose_report(arguments, stages[i].report);
            return;
        }
    }
    exit_usage(arguments->command, "--%s takes imported, optimized, lowered or program, not '%s'",
               flag, value);
}

static const Flag flags[] = {
    {"json", NULL, "print JSON", apply_json},
    {"ir", "STAGE", "print imported, optimized, lowered or program", apply_ir},
    {NULL},
};

const Command inspect_command = {
    "inspect",
    "MODEL|DIR [--json | --ir STAGE] [FLAGS]",
    "Describe a model or a bundle: its inputs, outputs, memory and kernels",
    {flags, size_flags, value_flags, compile_flags, optimizer_flags},
    inspect};
