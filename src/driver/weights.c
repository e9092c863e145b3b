#include "driver/weights.h"

#include "base/file.h"
#include "base/hash.h"
#include "interp/interp.h"
#include "runtime/weights.h"

uint64_t weights_write(const Program *program, const char *path) {
    FileWriter *writer = file_create(program->ctx, path);
    tsr_weights_header header = {TSR_WEIGHTS_MAGIC, TSR_WEIGHTS_VERSION,
                                 (uint64_t)program->weights_bytes};
    /* The last byte sets the file's size; the gaps between tensors read as zeros. */
    file_write_at(writer, header.bytes - 1, "", 1);
    for (int i = 0; i < program->buffers.count; i++) {
        const Buffer *buffer = program->buffers.at[i];
        if (buffer->space != SPACE_WEIGHTS)
            continue;
        Tensor tensor = interp_constant(buffer->constant);
        file_write_at(writer, (uint64_t)buffer->offset, tensor.data, tensor_bytes(&tensor));
        header.identifier = hash_bytes(header.identifier, &buffer->offset, sizeof buffer->offset);
        header.identifier = hash_bytes(header.identifier, tensor.data, tensor_bytes(&tensor));
        heap_free((void *)tensor.data);
    }
    file_write_at(writer, 0, &header, sizeof header);
    file_commit(writer);
    return header.identifier;
}
