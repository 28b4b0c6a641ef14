/* A table as strips of whole rows, or of whole columns, that go through the tile pipeline. */
#pragma once

#include "arrays/tiling.h"
#include "kernels/arrays/arrays.h"
#include "kernels/learn/learn.h"

#define DC_DOUBLES(count) ((int64_t)sizeof(double) * (count))

/* A table, and the ranks, device and memory that work on it. */
typedef struct {
    dc_team *team;
    dc_device *device; /* with its BLAS started, before any work */
    const dc_array *table;
    dc_budget budget;
    dc_pipeline_tally *tally;
    dc_arena *arena; /* for results */
} dc_learner;

typedef struct {
    bool of_columns;
    int64_t in, out, scratch; /* bytes for each line; the last on the device only */
    int64_t mirrored, host;   /* bytes beside the strips: see dc_mirror, and on the host only */
} dc_strip_spec;

/* The first member of a pass's own struct, which its functions get as `work`. */
typedef struct {
    const dc_learner *learner;
    dc_strip_spec spec;
    dc_range own;
    int64_t lines; /* of the largest strip */
    dc_pipeline pipeline;
    dc_memory_need need;
} dc_strips;

dc_strips dc_plan_strips(const dc_learner *learner, dc_strip_spec spec);

/* Refuses strips that do not fit. */
dc_status dc_strips_check(const dc_strips *strips);

dc_range dc_strip_lines(const dc_strips *strips, int64_t index);

/* Runs the strips through the pipeline. `work` needs only `compute`. Without `load`, rows are read
 * unchanged, and without `store` nothing is stored. */
dc_status dc_strips_run(dc_strips *strips, dc_tile_work work);

/* The rest is not collective. */

/* Reads a rectangle of the table, and refuses a value that is not finite. */
dc_status dc_read_finite(const dc_array *table, dc_rectangle rectangle, dc_rows to,
                         dc_error *error);

/* A copy on the device; on the CPU, the values themselves. dc_mirror_fetch brings changes back. */
double *dc_mirror(dc_device *device, const double *values, int64_t count);
void dc_mirror_fetch(dc_device *device, double *values, const double *mirror, int64_t count);

/* A vector of ones on the device. Multiplying by it sums a matrix's columns. */
const double *dc_device_ones(const dc_learner *learner, int64_t count);

/* Zeros that last as long as the learner's results; or NULL, with the team's error set. */
double *dc_learner_reals(const dc_learner *learner, int64_t count);

/* Options of dc_gemm, as bits. */
enum { DC_TRANSPOSE_A = 1, DC_TRANSPOSE_B = 2, DC_ACCUMULATE = 4, DC_UPPER_ONLY = 8 };

/* Queues c = a b in double, where c is m by n and the inner dimension is k. */
void dc_gemm(dc_device *device, int options, int64_t m, int64_t n, int64_t k, const double *a,
             const double *b, double *c);

/* The options that add the upper triangle of a^T a to c. */
enum { DC_ADD_GRAM = DC_TRANSPOSE_A | DC_ACCUMULATE | DC_UPPER_ONLY };

void dc_map_columns(dc_device *device, dc_columns_job job);
