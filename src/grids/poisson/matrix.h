/* The matrix A of a problem on the devices: -div(k grad), and on its diagonal what leaks through
 * convective walls and into the cells of a mask. It is scaled by a power of 2, so that any units
 * work. The cells of a mask have no faces, and so keep whatever value they are given. */
#pragma once

#include "grids/poisson/level.h"
#include "grids/poisson/problem.h"

/* Its memory belongs to the device, but for that of the links. */
typedef struct {
    dc_poisson_problem *problem;
    dc_level *finest;
    dc_grid_part part;
    double *host; /* room for the rank's block */
    dc_links links;
    /* For each cell, whether it is held or conducts along no axis. NULL if those are just the
     * cells of the fixed faces. */
    bool *idle;
    double weight[DC_AXES];
    int exponent;    /* the true matrix is 2^exponent times the stored one */
    double contrast; /* of the values of k above 0 */
    bool has_zeros;  /* of k */
    bool singular;   /* it has none, and nothing holds u, so any constant can be added to it */
} dc_poisson_system;

/* Not collective. */
dc_memory_need dc_poisson_system_need(const dc_poisson_problem *problem, bool on_gpu);

/* Whether doubles resolve the flow through such a medium. Not collective. */
bool dc_is_solvable_contrast(double least, double most);

/* Reads k, the mask and the walls. The links still lack the held cells' values. */
dc_status dc_poisson_system_load(dc_poisson_system *system, dc_team *team, dc_device *device,
                                 dc_poisson_problem *problem);

/* The rest is not collective. */

/* Multiplies the host's block by sign * 2^exponent. Returns whether all of it is finite. */
bool dc_rescale_block(const dc_poisson_system *system, double sign, int exponent);

/* Adds to the host's block what the mask and the walls bring to a cell whose u is 0. */
void dc_add_supplies(const dc_poisson_system *system, double sign);

/* Fills the host's block with the leaks, as they are stored. */
void dc_find_leaks(const dc_poisson_system *system);

/* Makes the host's block the matrix's leaks. */
void dc_upload_leaks(dc_poisson_system *system);
