/* The softenings of a comoving run, where they are held to a physical length and so shrink; and the
 * work that this does on the bodies. */
#pragma once

#include "particles/tree/tree.h"

/* Bodies of one type, from this index in the input up to the next run's. */
typedef struct {
    int64_t first, type;
} dc_type_run;

/* A checkpoint holds these. The work is booked up to the scale factor `until`, and near there it
 * grows by `slope` for each e-fold. */
enum { DC_WORK_BOOKED, DC_WORK_UNTIL, DC_WORK_SLOPE, DC_WORK_NUMBERS };

/* Its memory belongs to the device. */
typedef struct {
    dc_tree *tree;
    double onset; /* the run's first scale factor with a shrinking softening, or infinity */
    dc_type_run *runs;
    int64_t run_count;
    double *rows; /* a portion of the bodies, with a row for each of their members */
    double *seen; /* pinned: the last three of those rows */
    double work[DC_WORK_NUMBERS];
} dc_shrinking;

dc_status dc_shrinking_create(dc_shrinking *shrinking, dc_tree *tree, double start);

/* Between an evaluation's drift and its sort: gives the system's bodies their softenings at that
 * scale factor, and sets its `softening_work`. */
dc_status dc_shrinking_apply(dc_shrinking *shrinking, const dc_evaluation *evaluation,
                             double scale_factor);
