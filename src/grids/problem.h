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
    int reach;                     /* of the stencil: half its order */
    int64_t absorbing_width;       /* in cells; 0 without an absorbing face */
    double face_speed[DC_AXES][2]; /* the greatest on each absorbing face, once c is loaded */
    double frequency;              /* of the strongest waves, to which the layers are tuned */
    dc_shot shot;
    int depth; /* the steps between two exchanges */
    double dt;
} dc_field_problem;

static inline int dc_state_fields(const dc_field_problem *problem) {
    return problem->wave ? 2 : 1;
}

static inline int dc_halo_thickness(const dc_field_problem *problem) {
    return problem->depth * problem->reach;
}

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
