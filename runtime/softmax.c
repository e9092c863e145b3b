#include "softmax.h"

#include <math.h>

#include "vector_math.h"

static void tsr_softmax_row(const void *data, const float *row, float *out) {
    const tsr_index length = ((const tsr_softmax_args *)data)->rows.length;
    /* The last vector is whole or partial, never empty. Its missing lanes are minus infinity. */
    const tsr_index body = (length - 1) / TSR_LANES * TSR_LANES;
    const vf_part part = vf_first(length - body);
    const vf last =
        vf_select(vm_from_part(part), vf_load_part(row + body, part), vf_splat(-INFINITY));

    /* The maximum may miss a NaN, which then spreads through the sum. */
    vf largest = last;
    for (tsr_index i = 0; i < body; i += TSR_LANES)
        largest = vf_larger(vf_load(row + i), largest);
    largest = vf_splat(vf_max_lanes(largest));

    vf total = vf_exp(vf_sub(last, largest));
    vf_store(out + body, total);
    for (tsr_index chunk = 0; chunk < body; chunk += TSR_SUM_CHUNK) {
        vf sum = vf_splat(0);
        for (tsr_index i = chunk; i < tsr_min(chunk + TSR_SUM_CHUNK, body); i += TSR_LANES) {
            vf power = vf_exp(vf_sub(vf_load(row + i), largest));
            vf_store(out + i, power);
            sum = vf_add(sum, power);
        }
        total = vf_add(total, sum);
    }

    const vf scale = vf_splat(1 / vf_sum_lanes(total));
    for (tsr_index i = 0; i <= body; i += TSR_LANES)
        vf_store(out + i, vf_mul(vf_load(out + i), scale));
}

TSR_API void tsr_softmax(const tsr_softmax_args *args, const tsr_task *task) {
    tsr_each_row(&args->rows, task, tsr_softmax_row, args);
}
