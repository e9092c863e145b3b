/* --state 'present.*=past.*' */
#ifndef ONNX_STATE_PATTERNS_H
#define ONNX_STATE_PATTERNS_H

#include "onnx/import.h"
#include "onnx/proto.h"

/* A copy of the options, with one state for each output that a pattern matches. */
const ImportOptions *expand_state_patterns(Context *ctx, const ProtoModel *model,
                                           const ImportOptions *options);

#endif
