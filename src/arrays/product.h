/* C = A B over a three-dimensional grid of ranks.
 *
 * A rank has some rows, some columns and a part of the inner dimension. It goes through its columns
 * in blocks, and down each block in strips; a strip of C stays on the device while panels of A and
 * B stream past. B's block stays too, if it fits. Ranks that need the same panel each read a slice,
 * and pass it round. Ranks that split the inner dimension add up their strips, a slice each. */
#pragma once

#include "arrays/tiling.h"

typedef enum { DC_ROWS, DC_COLUMNS, DC_DEPTH, DC_PRODUCT_AXES } dc_product_axis;

typedef struct {
    dc_view a, b;
    dc_precision precision;
    /* These two are set only for matrices that are already in the ranks' memories, split by rows in
     * any way. The views and the sink then have only this rank's rows, and each panel of B is
     * broadcast by the ranks that own it. */
    const dc_range *b_rows; /* the rows of B that each rank owns */
    int64_t most_a_rows;    /* the most rows of A that any rank owns */
} dc_product;

typedef struct {
    int64_t size[DC_PRODUCT_AXES];
    int grid[DC_PRODUCT_AXES];
    int64_t tile[DC_PRODUCT_AXES];  /* the largest strip, block and panel */
    int64_t steps[DC_PRODUCT_AXES]; /* how many of each a rank has */
    bool keeps_b;
    bool splits_last_strip; /* to shorten the final download */
    int64_t piece_rows;     /* a strip is downloaded in pieces, one per panel of the next */
    dc_pipeline pipeline;
    dc_memory_need need;
} dc_product_plan;

/* If no tile size fits, the plan's need exceeds the budget, and the caller must refuse it. */
dc_product_plan dc_plan_product(const dc_product *product, dc_budget budget);

int64_t dc_product_tiles(const dc_product_plan *plan);

/* How many values of A and B all ranks read together. */
int64_t dc_product_values_read(const dc_product_plan *plan);

/* The device's BLAS must have been started. */
dc_status dc_product_run(dc_team *team, dc_device *device, const dc_product *product,
                         const dc_product_plan *plan, const dc_array_sink *sink,
                         dc_pipeline_tally *tally);
