#include "step.h"

TSR_API void tsr_observe(tsr_frame *frame) {
    if (frame->call->observe)
        frame->call->observe(frame->call->observer, frame->next_kernel);
    frame->next_kernel++;
}

TSR_API void tsr_run(tsr_frame *frame, tsr_kernel *kernel, void *const *buffers,
                     const tsr_index extents[TSR_BOX_RANK]) {
    tsr_observe(frame);
    if (extents[0] <= 0 || extents[1] <= 0 || extents[2] <= 0)
        return;
    tsr_work work = {buffers, frame->sizes, frame->call->arena, 0};
    const tsr_box box = {{0, 0, 0}, {extents[0], extents[1], extents[2]}};
    kernel(&work, &box);
    frame->bad_index |= work.bad_index;
}
