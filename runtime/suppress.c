#include "suppress.h"

#include <math.h>
#include <string.h>

#include "vector.h"

TSR_INLINE float tsr_area(const float *box) {
    return (box[2] - box[0]) * (box[3] - box[1]);
}

TSR_INLINE vf tsr_shared_length(const tsr_box_group *group, int first, const float *box, int axis) {
    const vf low = vf_larger(vf_load(group->low[axis] + first), vf_splat(box[axis]));
    const vf high = vf_smaller(vf_load(group->high[axis] + first), vf_splat(box[axis + 2]));
    return vf_larger(vf_sub(high, low), vf_splat(0));
}

static int tsr_is_suppressed(const float *box, const tsr_box_group *kept, tsr_index count,
                             float overlap) {
    const vf area = vf_splat(tsr_area(box));
    for (; count > 0; count -= TSR_GROUP_BOXES, kept++) {
        vf most = vf_splat(overlap);
        for (int i = 0; i < TSR_GROUP_BOXES && i < count; i += TSR_LANES) {
            const vf shared =
                vf_mul(tsr_shared_length(kept, i, box, 0), tsr_shared_length(kept, i, box, 1));
            const vf joint = vf_sub(vf_add(area, vf_load(kept->area + i)), shared);
            most = vf_larger(vf_div(shared, joint), most); /* a NaN counts for nothing */
        }
        if (vf_max_lanes(most) > overlap)
            return 1;
    }
    return 0;
}

static void tsr_keep_box(const float *box, tsr_box_group *kept, tsr_index number) {
    tsr_box_group *group = kept + number / TSR_GROUP_BOXES;
    const tsr_index place = number % TSR_GROUP_BOXES;
    if (place == 0)
        memset(group, 0, sizeof *group);
    for (int axis = 0; axis < 2; axis++) {
        group->low[axis][place] = box[axis];
        group->high[axis][place] = box[axis + 2];
    }
    group->area[place] = tsr_area(box);
}

/* Ranks only the best few at first, and more while too few of them are kept. */
static tsr_index tsr_suppress_row(const tsr_suppress_args *args, tsr_index row,
                                  tsr_ranked *ranked) {
    const tsr_index length = args->length;
    const float *boxes = args->boxes + row / args->classes * length * 4;
    const float *scores = args->scores + row * length;
    const float overlap = *args->overlap < 0 ? 0 : *args->overlap;
    tsr_box_group *kept = (tsr_box_group *)(ranked + 2 * length);
    tsr_index count = 0;
    for (tsr_index seen = 0, wanted = 2 * args->count + TSR_GROUP_BOXES;; wanted *= 4) {
        const tsr_index found = tsr_rank_largest(scores, length, wanted, *args->bar, ranked);
        for (; seen < found && count < args->count; seen++) {
            const int64_t position = ranked[seen].position;
            const float *box = boxes + position * 4;
            if (isnan(scores[position]) || tsr_is_suppressed(box, kept, count, overlap))
                continue;
            tsr_keep_box(box, kept, count);
            args->positions[row * args->count + count++] = position;
        }
        if (count == args->count || found < wanted)
            return count;
    }
}

TSR_API void tsr_suppress(const tsr_suppress_args *args, const tsr_task *task) {
    if (args->count <= 0)
        return;
    for (tsr_index row = task->box->begin[TSR_ROWS]; row < task->box->end[TSR_ROWS]; row++)
        for (tsr_index i = tsr_suppress_row(args, row, tsr_room_of(&args->room, task));
             i < args->count; i++)
            args->positions[row * args->count + i] = -1;
}
