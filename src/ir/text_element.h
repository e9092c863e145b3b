/* One element in the text form. What is printed loads to the same bits, in any locale. */
#ifndef IR_TEXT_ELEMENT_H
#define IR_TEXT_ELEMENT_H

#include "base/text.h"
#include "ir/dtype.h"

enum {
    TEXT_FORM_VERSION = 1
};

void element_print(Text *text, DType dtype, const void *element);
/* False if the word is no value of the type. */
bool element_parse(const char *word, DType dtype, void *element);

#endif
