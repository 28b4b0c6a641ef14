/* A step for a run whose energy has strayed too far. */
#pragma once

#include "particles/energy.h"

enum { DC_ADVICE_BODIES = 128 };

typedef struct {
    double position[3], velocity[3], mass, softening;
} dc_advice_body;

/* What the advice needs of the input. The same on all ranks. */
typedef struct {
    dc_advice_body body[DC_ADVICE_BODIES]; /* the first ones; the rest have no mass */
    double G;
    double sources, largest_mass, least_softening; /* of all the bodies with mass */
} dc_step_advice;

/* Collective. Call it before the bodies move. */
void dc_step_advice_prepare(dc_step_advice *advice, dc_team *team, const dc_particles *particles);

/* Both have one digit. `error` is as from dc_energy_rescaled. */
double dc_advised_dt(const dc_step_advice *advice, const dc_totals *initial,
                     const dc_external *external, double dt, double error);
/* `share` is the part of the run that it took to reach that error, and `order` is the integrator's:
 * 2 or 4. */
double dc_advised_eta(double eta, double error, double share, int order);

/* A step that suits every body's orbit in the external potential as it begins; or infinity.
 * Collective. */
double dc_step_for_orbits(dc_team *team, const dc_particles *particles,
                          const dc_external *external);
