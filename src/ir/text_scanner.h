/* The tokens and expressions of the text form. Every failure names the line. */
#ifndef IR_TEXT_SCANNER_H
#define IR_TEXT_SCANNER_H

#include "base/map.h"
#include "ir/type.h"

typedef struct Scanner {
    Context *ctx;
    ExprPool *exprs;
    Map symbols; /* by name */
    const char *next, *end;
    int open_brackets; /* a line's end inside them is only a space */
    int factors;       /* in the expression being read */
    const char *path;
    int64_t line;
    char *place; /* "PATH:LINE", which is the context's subject */
} Scanner;

bool is_identifier(const char *name);

/* Sets the context's subject. */
Scanner scanner_start(ExprPool *exprs, const char *text, size_t length, const char *path);
/* Moves past empty lines; false at the end of the text. */
bool scan_to_statement(Scanner *scanner);
bool scan_at_line_end(Scanner *scanner);
_Noreturn void scan_fail_expected(Scanner *scanner, const char *wanted);

bool scan_peek(Scanner *scanner, char mark);
bool scan_accept(Scanner *scanner, char mark);
void scan_expect(Scanner *scanner, char mark);
/* Whether a list has another item, after `index` of them. Takes the brackets and the commas. */
bool scan_list_item(Scanner *scanner, const char *brackets, int64_t index);

const char *scan_name(Scanner *scanner);
const char *scan_string(Scanner *scanner);
void scan_element(Scanner *scanner, DType dtype, void *element);
int64_t scan_integer(Scanner *scanner);
const Expr *scan_expr(Scanner *scanner);

#endif
