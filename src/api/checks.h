/* Whether tensors suit their ports. */
#ifndef API_CHECKS_H
#define API_CHECKS_H

#include "api/internal.h"

/* These allocate nothing. The sizes of one tensor are not compared with another's. */
bool tensors_suit(const PortList *ports, const tsm_tensor *tensors, size_t count);
/* Of a tensor that suits a port. */
size_t tensor_view_bytes(const tsm_tensor *tensor);

/* Fails unless the tensors suit the ports and each other. The result shares their data. */
Tensor *api_tensors_for(Context *ctx, const PortList *ports, const tsm_tensor *tensors,
                        size_t count);
void api_require_count(Context *ctx, const PortList *ports, size_t count);

#endif
