/* A whole N-body run: direct gravity under the run loop, with its outputs. */
#pragma once

#include "workloads/nbody/direct.h"
#include "workloads/nbody/outputs.h"

typedef struct {
    dc_timeline timeline;
    const char *folder;     /* checked, and created here once the first forces are sound; or NULL */
    dc_picture *picture;    /* or NULL */
    bool keep_acceleration; /* leaves the last accelerations in the particles */
} dc_evolution;

typedef struct {
    bool began; /* the folder is there */
    dc_totals totals;
    double energy_error, energy_error_max;
    double work_seconds; /* up to the last write */
} dc_evolved;

/* The particles hold the final state afterwards. */
dc_status dc_evolve(dc_direct *direct, const dc_evolution *evolution, dc_evolved *evolved);

/* The first evaluation, which brings the forces into the particles and fills in the totals. */
dc_status dc_first_forces(dc_direct *direct, bool with_acceleration, dc_totals *totals);
