/* Kick-drift-kick leapfrog with one fixed step, under any list of forces. */
#pragma once

#include "cosmology/expansion.h"
#include "particles/force.h"
#include "particles/integrator.h"

enum { DC_MOST_FORCES = 4 };

/* v += opening_kick a, then x += drift v, and with the new forces v += closing_kick a. */
typedef struct {
    double opening_kick, drift, closing_kick;
} dc_step_factors;

typedef struct {
    dc_integrator integrator;
    double dt;
    dc_force forces[DC_MOST_FORCES]; /* their accelerations are added in this order */
    int force_count;
    double box[3]; /* the period along each axis; 0 for an open one */
    /* For a step of `dt` from the time `began` after the start. At first they are Newton's. */
    dc_step_factors (*factors)(const void *context, double began, double dt);
    const void *factors_context;
    const dc_expansion *expansion; /* or NULL */
} dc_leapfrog;

/* Without a force, and with open boundaries. */
dc_leapfrog dc_leapfrog_of(dc_system *system, double dt);

/* From now on the run's times are scale factors, and the kicks and drifts go by the expansion's. */
void dc_leapfrog_expand(dc_leapfrog *leapfrog, const dc_expansion *expansion);

void dc_leapfrog_add_force(dc_leapfrog *leapfrog, dc_force force);

/* One kick, drift, evaluation and kick. The status is the team's, which the system's next
 * synchronisation returns too. */
dc_status dc_leap(dc_leapfrog *leapfrog, dc_evaluation evaluation, dc_step_factors factors);
