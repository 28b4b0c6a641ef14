/* ForceAtlas2 (Jacomy and others 2014), with exact repulsion and Gephi's settings.
 *
 * Every rank holds the graph. The ranks share the repulsion out, which is nearly all the work. */
#pragma once

#include "device/staging.h"
#include "io/edges.h"
#include "kernels/learn/maps.h"
#include "learn/iteration.h"
#include "learn/model.h"

/* Starts zeroed, with the members up to `graph` set. It must not be moved. */
typedef struct {
    const dc_learner *learner;
    int64_t iterations;
    uint64_t seed;
    double gravity;
    dc_edges graph;

    dc_iteration iteration;
    dc_range own;
    dc_twin places, pushes;
    double *forces, unit_weight;

    double *positions; /* x and y of each node */
} dc_layout_run;

int64_t dc_layout_state(const dc_layout_run *layout);

/* Beside the graph. */
dc_memory_need dc_layout_need(const void *problem, int ranks);

dc_status dc_lay_out(dc_layout_run *layout);

/* Checks some nodes' repulsion against plain loops in double. */
dc_array_check dc_verify_layout(dc_layout_run *layout);
