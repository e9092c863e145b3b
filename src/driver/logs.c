#include "driver/logs.h"

#include <inttypes.h>

static void write_rewrites(Text *json, const RewriteLog *log) {
    text_printf(json, "  \"rewrites\": %" PRId64 ",\n  \"rules\": {", log->total);
    for (int i = 0; i < log->fired.count; i++)
        text_printf(json, "%s\"%s\": %" PRId64, i ? ", " : "", log->fired.at[i].rule,
                    log->fired.at[i].count);
    text_puts(json, "},\n");
    if (!log->last_rule)
        return;
    text_printf(json, "  \"last_rewrite\": {\"rule\": \"%s\", \"node\": ", log->last_rule);
    text_json_string(json, log->last_origin ? log->last_origin : "");
    text_puts(json, "},\n");
}

static void write_folds(Text *json, const FoldLog *log) {
    text_printf(json, "  \"folds\": %" PRId64 ",\n  \"fold_growth_bytes\": %" PRId64 ",\n",
                log->accepted, log->growth);
    text_puts(json, "  \"declined_folds\": [");
    for (int i = 0; i < log->declined.count; i++) {
        const Fold *fold = &log->declined.at[i];
        text_printf(json, "%s\n    {\"node\": ", i ? "," : "");
        text_json_string(json, fold->origin);
        text_printf(json,
                    ", \"op\": \"%s\", \"bytes\": %" PRId64 ", \"growth\": %" PRId64
                    ", \"reason\": \"%s\"}",
                    fold->op, fold->bytes, fold->growth, fold->objection);
    }
    text_puts(json, log->declined.count ? "\n  ],\n" : "],\n");
}

const char *logs_json(Context *ctx, const RewriteLog *rewrites, const FoldLog *folds) {
    Text json = {.ctx = ctx};
    write_rewrites(&json, rewrites);
    write_folds(&json, folds);
    return text_string(&json);
}
