#include <inttypes.h>

#include "ir/expr.h"

static void print_operand(Text *text, const Expr *e) {
    bool bare = e->kind == EXPR_SYMBOL || (expr_is_const(e) && e->constant >= 0);
    text_puts(text, bare ? "" : "(");
    expr_print(text, e);
    text_puts(text, bare ? "" : ")");
}

static void print_infix(Text *text, const Expr *e, const char *sign) {
    print_operand(text, e->left);
    text_puts(text, sign);
    print_operand(text, e->right);
}

static void print_call(Text *text, const Expr *e, const char *function) {
    text_printf(text, "%s(", function);
    expr_print(text, e->left);
    text_puts(text, ", ");
    expr_print(text, e->right);
    text_puts(text, ")");
}

/* Prints the sign, and returns the magnitude. */
static uint64_t print_sign(Text *text, int64_t value, bool first) {
    text_puts(text, value < 0 ? (first ? "-" : " - ") : (first ? "" : " + "));
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void print_sum(Text *text, const Expr *e) {
    for (int i = 0; i < e->term_count; i++) {
        uint64_t factor = print_sign(text, e->terms[i].factor, i == 0);
        if (factor != 1)
            text_printf(text, "%" PRIu64 " * ", factor);
        print_operand(text, e->terms[i].atom);
    }
    if (e->constant != 0 || e->term_count == 0)
        text_printf(text, "%" PRIu64, print_sign(text, e->constant, e->term_count == 0));
}

void expr_print(Text *text, const Expr *e) {
    switch (e->kind) {
    case EXPR_SUM: print_sum(text, e); break;
    case EXPR_SYMBOL: text_puts(text, e->name); break;
    case EXPR_MUL: print_infix(text, e, " * "); break;
    case EXPR_MIN: print_call(text, e, "tsr_min"); break;
    case EXPR_MAX: print_call(text, e, "tsr_max"); break;
    case EXPR_DIV:
    case EXPR_MOD:
        if (e->left->min >= 0)
            print_infix(text, e, e->kind == EXPR_DIV ? " / " : " % ");
        else
            print_call(text, e, e->kind == EXPR_DIV ? "tsr_floor_div" : "tsr_floor_mod");
        break;
    }
}

const char *expr_string(const Expr *e) {
    Text text = {.ctx = expr_pool_context(e->pool)};
    expr_print(&text, e);
    return text_string(&text);
}
