/* Prints docs/operators.md from the importer's table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "onnx/catalog.h"

enum {
    MOST_OPERATORS = 1024,
    OLDEST_WHOLE_OPSET = 7
};

static size_t domain_length(const Operator *op) {
    const char *dot = strrchr(op->name, '.');
    return dot ? (size_t)(dot - op->name) + 1 : 0;
}

static int by_domain_and_name(const void *a, const void *b) {
    const Operator *left = a, *right = b;
    int order = (domain_length(left) > 0) - (domain_length(right) > 0);
    return order ? order : strcasecmp(left->name, right->name);
}

/* Whether the names have one domain, and agree in `more` letters after it. */
static bool start_alike(const Operator *a, const Operator *b, size_t more) {
    size_t length = domain_length(a);
    return length == domain_length(b) && strncmp(a->name, b->name, length + more) == 0;
}

/* Prints the operators of the first one's domain, and returns how many they are. */
static size_t print_domain(const Operator *ops, size_t total) {
    size_t count = 0;
    while (count < total && start_alike(ops, &ops[count], 0))
        count++;
    int skip = (int)domain_length(ops);
    printf("\n## %.*s\n\n", skip ? skip - 1 : 7, skip ? ops->name : "ai.onnx");
    printf("%zu operator%s.\n\n| | Operators |\n|---|---|\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !start_alike(&ops[i - 1], &ops[i], 1))
            printf("%s| %c |", i ? " |\n" : "", ops[i].name[skip]);
        printf(" `%s`", ops[i].name + skip);
        if (!skip && ops[i].since > OLDEST_WHOLE_OPSET)
            printf(" (%d)", ops[i].since);
    }
    printf(" |\n");
    return count;
}

int main(void) {
    static Operator ops[MOST_OPERATORS];
    size_t count = 0;
    for (int i = 0; catalog_family(i); i++)
        for (const Operator *op = catalog_family(i); op->name && count < MOST_OPERATORS; op++)
            ops[count++] = *op;
    qsort(ops, count, sizeof *ops, by_domain_and_name);
    printf("# Operators\n\n"
           "<!-- `make operators` writes this page from the importer's table. -->\n\n"
           "These compile. A number is the first opset that has the operator, where that is after "
           "%d.\n[Importing ONNX](import.md) gives their limits, and the choices that the standard "
           "leaves open.\n",
           OLDEST_WHOLE_OPSET);
    for (size_t done = 0; done < count;)
        done += print_domain(ops + done, count - done);
    return count == MOST_OPERATORS || fflush(stdout) != 0;
}
