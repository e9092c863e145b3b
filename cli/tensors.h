/* The tensors that a sub-command hands to a model. */
#ifndef CLI_TENSORS_H
#define CLI_TENSORS_H

#include "command.h"

typedef struct Tensors {
    size_t count;
    tsm_tensor *at;
    tsm_tensor **owners;
} Tensors;

/* Takes ownership. */
void tensors_add(Tensors *tensors, tsm_tensor *tensor);
void tensors_free(Tensors *tensors);

/* A tensor for each of the model's inputs, from the files of --input. One with no file is random if
 * that is allowed, and as large as --at and the files leave it free to be. */
Tensors inputs_read(const Arguments *arguments, const tsm_model *model, bool allows_random);
/* Prints "ROLE NAME: float32[1, 3], from -1 to 1", with no end of line. */
void print_tensor(const char *role, const char *name, const tsm_tensor *tensor);

#endif
