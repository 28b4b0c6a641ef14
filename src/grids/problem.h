/* A time-dependent problem: C du/dt = div(k grad u) + source, or d2u/dt2 = c^2 lap u. */
#pragma once

#include "grids/quantity.h"
#include "grids/shot.h"

/* A wave's state is the current field and the previous one. At the start, the second holds
 * du/dt. */
typedef enum {
    DC_FIELD_NOW,
    DC_FIELD_BEFORE,
    DC_MEDIUM, /* k or c */
    DC_CAPACITY,
    DC_HEAT_SOURCE,
    DC_QUANTITIES
} dc_quantity_role;

typedef struct {
    bool wave;
    dc_grid grid;
    dc_precision precision;
    dc_quantity quantity[DC_QUANTITIES];
    int64_t absorbing_width; /* in cells */
    dc_shot shot;
    int depth; /* the steps between two exchanges, and the halo's thickness */
    double dt;
} dc_field_problem;

static inline int dc_state_fields(const dc_field_problem *problem) {
    return problem->wave ? 2 : 1;
}

/* The absorbing layers' sigma / c at a cell, for one axis. Not collective. */
double dc_damping(const dc_field_problem *problem, int axis, int64_t cell);

/* What the shot adds to its cell in the step that follows `step`. Not collective. */
double dc_shot_increment(const dc_field_problem *problem, int64_t step);

/* The default halo depth for this equation and these blocks. Not collective. */
int dc_default_depth(const dc_field_problem *problem);
