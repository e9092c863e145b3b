#include "normalize.h"

#include <math.h>

#include "vector.h"

TSR_INLINE vf tsr_add_term(vf sum, vf x, vf center, const int squares) {
    return squares ? vf_fma(vf_sub(x, center), vf_sub(x, center), sum) : vf_add(sum, x);
}

/* The mean of the row, or of its squared distances from `center`. */
TSR_INLINE float tsr_row_mean(const float *row, tsr_index length, vf center, const int squares) {
    const tsr_index body = length / TSR_LANES * TSR_LANES;
    const vf_part part = vf_first(length - body);
    vf last = vf_select(vm_from_part(part), vf_load_part(row + body, part), center);
    vf total = tsr_add_term(vf_splat(0), last, center, squares);
    for (tsr_index chunk = 0; chunk < body; chunk += TSR_SUM_CHUNK) {
        const tsr_index end = tsr_min(chunk + TSR_SUM_CHUNK, body);
        vf even = vf_splat(0); /* two sums, so that neither waits for the other */
        vf odd = vf_splat(0);
        tsr_index i = chunk;
        for (; i + TSR_LANES < end; i += 2 * TSR_LANES) {
            even = tsr_add_term(even, vf_load(row + i), center, squares);
            odd = tsr_add_term(odd, vf_load(row + i + TSR_LANES), center, squares);
        }
        if (i < end)
            even = tsr_add_term(even, vf_load(row + i), center, squares);
        total = vf_add(total, vf_add(even, odd));
    }
    return vf_sum_lanes(total) / (float)length;
}

static void tsr_normalize_row(const void *data, const float *row, float *out) {
    const tsr_normalize_args *args = data;
    const tsr_index length = args->rows.length;
    const vf mean = vf_splat(args->centers ? tsr_row_mean(row, length, vf_splat(0), 0) : 0);
    const vf scale = vf_splat(1 / sqrtf(tsr_row_mean(row, length, mean, 1) + args->epsilon));
    tsr_index i = 0;
    for (; i + TSR_LANES <= length; i += TSR_LANES)
        vf_store(out + i, vf_mul(vf_sub(vf_load(row + i), mean), scale));
    if (i < length)
        vf_store(out + i, vf_mul(vf_sub(vf_load_part(row + i, vf_first(length - i)), mean), scale));
}

TSR_API void tsr_normalize(const tsr_normalize_args *args, const tsr_task *task) {
    tsr_each_row(&args->rows, task, tsr_normalize_row, args);
}
