/* The memory that a bundle keeps between calls. Threads take turns with it. */
#ifndef BUNDLE_STATE_BLOCK_H
#define BUNDLE_STATE_BLOCK_H

#include "base/context.h"
#include "runtime/bundle.h"

typedef struct StateBlock StateBlock;

#define TORN_STATE_MESSAGE "the process forked while the state was in use; reset the state"

/* It has been reset, and lasts as long as the context. */
StateBlock *state_block_create(Context *ctx, const tsb_model *model);
const tsb_model *state_block_model(const StateBlock *block);
void state_block_reset(StateBlock *block);
/* Fails unless the models keep the same tensors. Where their bounds differ, the common corner is
 * copied. */
void state_block_copy(Context *ctx, StateBlock *to, StateBlock *from);

/* Waits for its turn. NULL if a fork may have left it half written. Either way it must be released.
 */
void *state_block_take(StateBlock *block);
void state_block_release(StateBlock *block);

#endif
