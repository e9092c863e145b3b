#if !defined(_POSIX_C_SOURCE) && !defined(_XOPEN_SOURCE)
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static tsb_status tsr_map_weights(tsb_call *call, const tsb_model *model, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return TSB_NO_FILE;
    struct stat info;
    int fits = fstat(fd, &info) == 0 && (uint64_t)info.st_size == model->weights_bytes;
    void *data = fits ? mmap(NULL, model->weights_bytes, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    int error = errno;
    close(fd);
    errno = error;
    if (data == MAP_FAILED)
        return fits ? TSB_NO_FILE : TSB_WRONG_WEIGHTS;
    call->weights = data;
    call->weights_bytes = model->weights_bytes;
    return model->check_weights(data, model->weights_bytes);
}

TSR_API tsb_status tsr_session_open(tsb_call **session, const tsb_model *model, const char *path,
                                    size_t threads) {
    *session = NULL;
    if (!path)
        return TSB_BAD_CALL;
    tsb_call *call = calloc(1, sizeof *call);
    if (!call)
        return TSB_NO_MEMORY;
    call->size = sizeof *call;
    call->arena_bytes = model->arena_bytes;
    call->threads = threads > 0 && threads < model->max_threads ? threads : model->max_threads;
    tsb_status status = tsr_map_weights(call, model, path);
    if (status == TSB_OK && call->arena_bytes &&
        posix_memalign(&call->arena, TSB_ALIGNMENT, call->arena_bytes) != 0)
        status = TSB_NO_MEMORY;
    call->state_bytes = model->state_bytes;
    if (status == TSB_OK && call->state_bytes &&
        posix_memalign(&call->state, TSB_ALIGNMENT, call->state_bytes) != 0)
        status = TSB_NO_MEMORY;
    if (status != TSB_OK) {
        tsr_session_close(call);
        return status;
    }
    model->reset(call->state);
    *session = call;
    return TSB_OK;
}

TSR_API tsb_status tsr_session_run(tsb_call *session, const tsb_model *model,
                                   const tsb_tensor *inputs, const tsb_tensor *outputs) {
    if (!session)
        return TSB_BAD_CALL;
    tsb_call call = *session;
    session->seed++;
    call.inputs = inputs;
    call.outputs = outputs;
    return model->run(&call);
}

TSR_API void tsr_session_close(tsb_call *session) {
    if (!session)
        return;
    if (session->weights)
        munmap((void *)session->weights, session->weights_bytes);
    free(session->arena);
    free(session->state);
    free(session);
}
