/* A time-dependent problem: C du/dt = div(k grad u) + source, or d2u/dt2 = rho c^2 div(grad u /
 * rho). */
#pragma once

#include "grids/boundary.h"
#include "grids/shot.h"

/* A wave's state is the current field and the previous one. At the start, the second holds
 * du/dt. */
typedef enum {
    DC_FIELD_NOW,
    DC_FIELD_BEFORE,
    DC_MEDIUM, /* k or c */
    DC_CAPACITY,
    DC_HEAT_SOURCE,
    DC_HEAT_LOSS, /* through the convective walls, for each degree; no option names it */
    DC_QUANTITIES,
    DC_DENSITY = DC_CAPACITY /* of a wave's medium */
} dc_quantity_role;

typedef struct {
    bool wave;
    dc_grid grid;
    dc_precision precision;
    dc_quantity quantity[DC_QUANTITIES];
    int reach;                     /* of the stencil: half its order */
    int64_t absorbing_width;       /* in cells; 0 without an absorbing face */
    double face_speed[DC_AXES][2]; /* the greatest on each absorbing face, once c is loaded */
    double frequency;              /* of the strongest waves, to which the layers are tuned */
    dc_shot shot;
    int depth;               /* the steps between two exchanges */
    double dt;               /* 0 for implicit heat */
    double trace_interval;   /* between the rows of the receivers' traces */
    dc_boundary boundary;    /* of heat */
    double coldest, hottest; /* of its start and its boundary, once those are read */
} dc_field_problem;

static inline int dc_state_fields(const dc_field_problem *problem) {
    return problem->wave ? 2 : 1;
}

static inline int dc_halo_thickness(const dc_field_problem *problem) {
    return problem->depth * problem->reach;
}

/* Whether the device has a field for it. Heat's mask and walls make some out of numbers. */
static inline bool dc_varies(const dc_field_problem *problem, dc_quantity_role role) {
    return problem->quantity[role].is_field ||
           (role == DC_CAPACITY && problem->boundary.mask.is_field) ||
           (role == DC_HEAT_SOURCE && dc_has_open_walls(&problem->grid)) ||
           (role == DC_HEAT_LOSS && dc_has_face(&problem->grid, DC_CONVECTIVE));
}

/* The rows of the traces up to a time. */
static inline int64_t dc_trace_rows(const dc_field_problem *problem, double time) {
    return (int64_t)fmin(0x1p62, time / problem->trace_interval + 1e-9) + 1;
}

/* Reads heat's initial field into the block, with any values for its held cells, and gives those to
 * the links. */
dc_status dc_read_initial_heat(dc_field_problem *problem, dc_links *links, void *block);

/* Whether a wave's stencil could reach through cells that have no speed. */
static inline bool dc_has_walls(const dc_field_problem *problem) {
    const dc_quantity *speed = &problem->quantity[DC_MEDIUM];
    return problem->reach > 1 && speed->is_field && speed->least == 0;
}

/* What the shot adds to its cell in the step that follows `step`. Not collective. */
double dc_shot_increment(const dc_field_problem *problem, int64_t step);

/* The default halo depth for this equation and these blocks. Not collective. */
int dc_default_depth(const dc_field_problem *problem);

/* The greatest depth that the problem allows. Not collective. */
int dc_deepest(const dc_field_problem *problem);
