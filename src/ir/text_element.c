#include "ir/text_element.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The program around the library may have chosen a decimal comma. */
static locale_t enter_c_locale(void) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c_locale ? uselocale(c_locale) : c_locale;
}

static void leave_c_locale(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

static DType unsigned_like(DType dtype) {
    return dtype_size(dtype) == 2 ? DTYPE_U16 : dtype_size(dtype) == 4 ? DTYPE_U32 : DTYPE_U64;
}

static bool parse_integer(const char *word, int base, DType dtype, void *element) {
    bool is_negative = *word == '-';
    const char *digits = word + is_negative;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, base);
    uint64_t largest =
        is_negative ? -(uint64_t)scalar_lowest(dtype).i : (uint64_t)scalar_highest(dtype).i;
    if (!isdigit((unsigned char)*digits) || *end || errno || magnitude > largest)
        return false;
    scalar_store(dtype, element, 0, (Scalar){.i = (int64_t)(is_negative ? -magnitude : magnitude)});
    return true;
}

static bool parse_float(const char *word, DType dtype, void *element) {
    if (strncmp(word, "0x", 2) == 0)
        return parse_integer(word, 16, unsigned_like(dtype), element);
    char *end;
    locale_t previous = enter_c_locale();
    double number = strtod(word, &end);
    leave_c_locale(previous);
    scalar_store(dtype, element, 0, (Scalar){.f = number});
    bool overflows = isinf(scalar_load(dtype, element, 0).f) && !strpbrk(word, "iI");
    return end != word && !*end && !overflows && !strpbrk(word, "xX");
}

bool element_parse(const char *word, DType dtype, void *element) {
    if (dtype_is(dtype, CLASS_FLOAT))
        return parse_float(word, dtype, element);
    if (dtype == DTYPE_BOOL)
        word = strcmp(word, "true") == 0 ? "1" : strcmp(word, "false") == 0 ? "0" : word;
    return parse_integer(word, 10, dtype, element);
}

/* With as few digits as load to the same bits; a NaN with a payload needs the bits themselves. */
static void print_float(Text *text, DType dtype, const void *element) {
    double number = scalar_load(dtype, element, 0).f;
    for (int digits = dtype_size(dtype) == 2 ? 4 : 6; digits <= 17; digits++) {
        char word[32];
        uint64_t loaded;
        locale_t previous = enter_c_locale();
        snprintf(word, sizeof word, "%.*g", digits, number);
        leave_c_locale(previous);
        if (parse_float(word, dtype, &loaded) && memcmp(&loaded, element, dtype_size(dtype)) == 0) {
            text_puts(text, word);
            return;
        }
    }
    text_printf(text, "0x%" PRIx64, (uint64_t)scalar_load(unsigned_like(dtype), element, 0).i);
}

void element_print(Text *text, DType dtype, const void *element) {
    if (dtype_is(dtype, CLASS_FLOAT))
        print_float(text, dtype, element);
    else if (dtype == DTYPE_BOOL)
        text_puts(text, scalar_load(dtype, element, 0).i ? "true" : "false");
    else if (dtype_is(dtype, CLASS_SIGNED))
        text_printf(text, "%" PRId64, scalar_load(dtype, element, 0).i);
    else
        text_printf(text, "%" PRIu64, (uint64_t)scalar_load(dtype, element, 0).i);
}
