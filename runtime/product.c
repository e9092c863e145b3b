#include "product.h"

#include "tile.h"
#include "vector.h"

/* The least that an epilogue is given at a time, so that its call pays. */
#define TSR_EPILOGUE_VECTORS 20

/* How a block's rows are cut into tiles: as evenly as they can be, since short tiles are slow. */
typedef struct tsr_tiling {
    tsr_index vectors, count, short_rows, tall_count;
    tsr_tile_function *short_tile, *tall_tile;
} tsr_tiling;

static tsr_tiling tsr_tiling_of(tsr_index rows, tsr_index vectors) {
    tsr_index count = tsr_ceil_div(rows, tsr_tile_rows(vectors));
    return (tsr_tiling){vectors,
                        count,
                        rows / count,
                        rows % count,
                        tsr_tile_for(rows / count, vectors),
                        tsr_tile_for(tsr_ceil_div(rows, count), vectors)};
}

/* Runs every tile of a block over one stretch of depth. After the last stretch, the sums go to the
 * epilogue while they are still in the nearest cache. */
static void tsr_sweep(const tsr_task *task, const tsr_tiling *tiling, tsr_tile tile,
                      tsr_block block, int is_last) {
    float *const sums = tile.sums;
    const int keeps_sums = tile.resumes || !is_last;
    block.data = sums;
    block.row_end = block.row_begin;
    for (tsr_index i = 0; i < tiling->count; i++) {
        const int is_tall = i < tiling->tall_count;
        const tsr_index rows = tiling->short_rows + is_tall;
        (is_tall ? tiling->tall_tile : tiling->short_tile)(&tile);
        tile.table += rows;
        tile.sums += rows * block.stride;
        block.row_end += rows;
        tsr_index ready = (block.row_end - block.row_begin) * tiling->vectors;
        if (!is_last || (ready < TSR_EPILOGUE_VECTORS && i + 1 < tiling->count))
            continue;
        task->epilogue(task->work, &block);
        if (!keeps_sums)
            tile.sums = sums;
        block.data = tile.sums;
        block.row_begin = block.row_end;
    }
}

static void tsr_product_panel(const tsr_product *product, const tsr_task *task,
                              const tsr_tiling *tiling, const float *panel,
                              const tsr_block *block) {
    const tsr_index length = product->segment_length;
    const tsr_index depth_step = product->panels.depth_step;
    const tsr_index whole_segments = tsr_max(product->block_depth / length, 1);
    /* The tiles share the fetching of what follows this stretch: the next one, the next panel, or
     * the next layer's weights. */
    const uintptr_t row_bytes = (uintptr_t)depth_step * sizeof(float);
    tsr_tile tile = {
        .table_stride = product->block_rows, .depth_step = depth_step, .sums = task->work->scratch};
    if (depth_step == product->panels.width)
        tile.prefetch_step = (uintptr_t)tsr_ceil_div((tsr_index)row_bytes, tiling->count);
    for (tsr_index segment = 0; segment < product->segments; segment += tile.segments) {
        tile.segments = tsr_even_piece(product->segments - segment, whole_segments);
        tile.table = tsr_product_table(product, task->work) + segment * product->block_rows;
        for (tile.offset = 0; tile.offset < length; tile.offset += tile.length) {
            tile.length = tsr_even_piece(length - tile.offset, product->block_depth);
            tsr_index depth = segment * length + tile.offset;
            tsr_index stretch = tile.segments * tile.length;
            tile.panel = panel + depth * depth_step;
            tile.prefetch = (uintptr_t)tile.panel + (uintptr_t)stretch * row_bytes;
            tile.resumes = depth > 0;
            tsr_sweep(task, tiling, tile, *block, depth + stretch == product->segments * length);
        }
    }
}

TSR_API void tsr_product_block(const tsr_product *product, const tsr_task *task,
                               tsr_index first_row, tsr_index rows) {
    const tsr_box *box = task->box;
    const tsr_panels *panels = &product->panels;
    tsr_block block = {.batch = task->batch, .row_begin = first_row};
    tsr_tiling tiling = {0};
    tsr_index panel = box->begin[TSR_COLUMNS] / panels->width;
    for (; panel * panels->width < box->end[TSR_COLUMNS]; panel++) {
        block.column_begin = panel * panels->width;
        block.column_end = tsr_min(block.column_begin + panels->width, box->end[TSR_COLUMNS]);
        tsr_index vectors = tsr_ceil_div(block.column_end - block.column_begin, TSR_LANES);
        block.stride = vectors * TSR_LANES;
        if (vectors != tiling.vectors)
            tiling = tsr_tiling_of(rows, vectors);
        tsr_product_panel(product, task, &tiling, panels->data + panel * panels->panel_step,
                          &block);
    }
}
