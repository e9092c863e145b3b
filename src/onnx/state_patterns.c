#include "onnx/state_patterns.h"

#include <string.h>

#include "onnx/pins.h"

static bool has_one_star(const char *name) {
    return strchr(name, '*') && strchr(name, '*') == strrchr(name, '*');
}

/* What the pattern's star stands for in the name, or NULL. */
static const char *match(Context *ctx, const char *pattern, const char *name) {
    size_t before = strcspn(pattern, "*"), around = strlen(pattern) - 1;
    if (strlen(name) < around || strncmp(name, pattern, before) != 0)
        return NULL;
    size_t length = strlen(name) - around;
    return strcmp(name + before + length, pattern + before + 1) == 0
               ? context_strndup(ctx, name + before, length)
               : NULL;
}

static void add_state(Context *ctx, StatePins *states, StatePin pin) {
    for (int i = 0; i < states->count; i++) {
        if (strcmp(states->at[i].input, pin.input) != 0)
            continue;
        if (strcmp(states->at[i].output, pin.output) == 0)
            return;
        fail(ctx, TSM_INVALID, "--state: input '%s' cannot take both '%s' and '%s'", pin.input,
             states->at[i].output, pin.output);
    }
    VEC_PUSH(ctx, *states, pin);
}

static void add_matches(Context *ctx, const ProtoModel *model, StatePins *states, StatePin pin) {
    int before = (int)strcspn(pin.input, "*");
    NameList names = {0};
    bool has_matched = false;
    for (int i = 0; i < model->outputs.count; i++) {
        const char *output = model->outputs.at[i].name, *text = match(ctx, pin.output, output);
        VEC_PUSH(ctx, names, output);
        has_matched |= text != NULL;
        if (text)
            add_state(ctx, states,
                      (StatePin){output, context_format(ctx, "%.*s%s%s", before, pin.input, text,
                                                        pin.input + before + 1)});
    }
    if (!has_matched)
        fail(ctx, TSM_INVALID, "--state: no output matches '%s'; outputs: %s", pin.output,
             quoted_list(ctx, &names));
}

const ImportOptions *expand_state_patterns(Context *ctx, const ProtoModel *model,
                                           const ImportOptions *options) {
    ImportOptions *expanded = context_copy(ctx, options, sizeof *options);
    expanded->states = (StatePins){0};
    for (int i = 0; i < options->states.count; i++) {
        StatePin pin = options->states.at[i];
        if (has_one_star(pin.output) && has_one_star(pin.input))
            add_matches(ctx, model, &expanded->states, pin);
        else
            add_state(ctx, &expanded->states, pin);
    }
    return expanded;
}
