/* Metric multidimensional scaling by SMACOF (de Leeuw 1977), from classical scaling.
 *
 * Every rank holds the whole map, and moves its share of the points. The wanted distances are that
 * share of a matrix, or come a tile at a time from products of a table's rows. */
#pragma once

#include "device/staging.h"
#include "kernels/learn/maps.h"
#include "learn/iteration.h"
#include "learn/model.h"

/* Starts zeroed, with the members up to `given` set. It must not be moved. */
typedef struct {
    const dc_learner *learner;
    int axes;
    int64_t iterations;
    bool of_matrix;
    dc_samples given; /* in double: a share of the squared distances, or a whole centred table */

    dc_iteration iteration;
    dc_range own;
    const double *on_device, *norms;
    double *tile;
    int64_t tile_rows;
    bool tile_is_whole; /* it holds all the products already */
    dc_twin places, sums;

    /* The results. */
    double *map; /* axis by axis */
    double stress;
    bool converged;
} dc_mds;

int64_t dc_mds_state(const dc_mds *mds);

dc_memory_need dc_mds_need(const void *problem, int ranks);

dc_status dc_mds_fit(dc_mds *mds);

/* Fills in the map, in mds_start.c. */
dc_status dc_mds_start(dc_mds *mds);
int64_t dc_mds_start_bytes(const dc_mds *mds);

/* Checks some points' sums against plain loops, and that a step would gain under a thousandth. */
dc_array_check dc_verify_mds(const dc_mds *mds);
