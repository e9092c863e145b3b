#include "onnx/equation.h"

#include <string.h>

#include "base/integer.h"
#include "onnx/formula.h"

/* What stands between two commas. */
typedef struct Subscripts {
    Ints letters;
    int ellipsis; /* how many letters come before it, or -1 */
} Subscripts;

static const char *without_spaces(Call *call) {
    const Attribute *given = call_attribute(call, "equation", ATTRIBUTE_STRING);
    if (!given)
        fail(call->ctx, TSM_INVALID, "the attribute 'equation' is required");
    char *text = NEW_ARRAY(call->ctx, char, given->bytes.size + 1);
    for (size_t i = 0, length = 0; i < given->bytes.size; i++) {
        call_require(call, given->bytes.data[i] != 0, "the equation is malformed");
        if (given->bytes.data[i] != ' ')
            text[length++] = (char)given->bytes.data[i];
    }
    return text;
}

static int label_of(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + LETTER_COUNT / 2 : -1;
}

static void push_label(const Call *call, Ints *labels, int64_t label) {
    if (labels->count == MAX_RANK)
        fail(call->ctx, TSM_LIMIT, "a term of the equation has more than %d axes", MAX_RANK);
    labels->at[labels->count++] = label;
}

static bool skip(const char **cursor, const char *token) {
    bool is_there = strncmp(*cursor, token, strlen(token)) == 0;
    *cursor += is_there ? strlen(token) : 0;
    return is_there;
}

static Subscripts read_subscripts(const Call *call, const char **cursor) {
    Subscripts subscripts = {.ellipsis = -1};
    while (true) {
        if (subscripts.ellipsis < 0 && skip(cursor, "..."))
            subscripts.ellipsis = subscripts.letters.count;
        if (label_of(**cursor) < 0)
            return subscripts;
        push_label(call, &subscripts.letters, label_of(*(*cursor)++));
    }
}

static Ints spelt_out(const Call *call, const Subscripts *subscripts, int unnamed) {
    Ints labels = {0};
    for (int i = 0; i <= subscripts->letters.count; i++) {
        for (int k = unnamed - 1; i == subscripts->ellipsis && k >= 0; k--)
            push_label(call, &labels, LETTER_COUNT + k);
        if (i < subscripts->letters.count)
            push_label(call, &labels, subscripts->letters.at[i]);
    }
    return labels;
}

static Subscripts implicit_output(const Call *call, const int *mentions) {
    Subscripts subscripts = {0};
    for (int label = 0; label < LETTER_COUNT; label++)
        if (mentions[label] == 1)
            push_label(call, &subscripts.letters, label);
    return subscripts;
}

static void check_output(const Call *call, const Ints *output, const int *mentions) {
    for (Ints earlier = {0}; earlier.count < output->count;) {
        int label = (int)output->at[earlier.count];
        call_require(call, mentions[label] > 0 && !has_axis(&earlier, label),
                     "the equation's output repeats a letter, or has one that no input has");
        earlier.at[earlier.count++] = label;
    }
}

Equation read_equation(Call *call) {
    const char *cursor = without_spaces(call);
    Equation equation = {.inputs = NEW_ARRAY(call->ctx, Ints, call->node->inputs.count)};
    int mentions[LABEL_COUNT] = {0};
    int most_unnamed = 0;
    do {
        Subscripts subscripts = read_subscripts(call, &cursor);
        call_require(call, !*cursor || strchr(",-", *cursor), "the equation is malformed");
        int unnamed = value_rank(call_input(call, equation.count)) - subscripts.letters.count;
        if (unnamed < 0 || (unnamed > 0 && subscripts.ellipsis < 0))
            fail(call->ctx, TSM_INVALID, "the equation does not fit the rank of input %d",
                 equation.count);
        most_unnamed = (int)max_i64(most_unnamed, unnamed);
        Ints labels = equation.inputs[equation.count++] = spelt_out(call, &subscripts, unnamed);
        for (int i = 0; i < labels.count; i++)
            mentions[labels.at[i]]++;
    } while (skip(&cursor, ","));
    Subscripts output =
        skip(&cursor, "->") ? read_subscripts(call, &cursor) : implicit_output(call, mentions);
    call_require(call, !*cursor, "the equation is malformed");
    equation.output = spelt_out(call, &output, most_unnamed);
    check_output(call, &equation.output, mentions);
    return equation;
}
