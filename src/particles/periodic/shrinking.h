/* The softenings of a comoving run, where they are held to a physical length and so shrink; and the
 * work that this does on the bodies. */
#pragma once

#include "kernels/particles/shrinking.h"
#include "particles/tree/tree.h"

/* A checkpoint holds these. The work is booked up to the scale factor `until`, and near there it
 * grows by `slope` for each e-fold. */
enum { DC_WORK_BOOKED, DC_WORK_UNTIL, DC_WORK_SLOPE, DC_WORK_NUMBERS };

/* Its memory belongs to the device. */
typedef struct {
    dc_tree *tree;
    double onset; /* the run's first scale factor with a shrinking softening, or infinity */
    dc_shrinking_job job;
    double *energies; /* pinned, for a portion of the bodies */
    double work[DC_WORK_NUMBERS];
} dc_shrinking;

dc_status dc_shrinking_create(dc_shrinking *shrinking, dc_tree *tree, double start);

/* Between an evaluation's drift and its sort: gives the system's bodies their softenings at that
 * scale factor, and sets its `softening_work`. */
dc_status dc_shrinking_apply(dc_shrinking *shrinking, const dc_evaluation *evaluation,
                             double scale_factor);
