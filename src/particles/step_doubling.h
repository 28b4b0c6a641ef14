/* Measures what the time steps do to the energies of test particles, which carry none of a run's.
 * In a potential that changes, a run's energy tells nothing, so any bodies are measured.
 *
 * One copy of the bodies takes the run's steps. Every few steps a second copy starts from it, and
 * covers the same stretch in steps of half the length. The differences in each particle's energy
 * add up along its path. The stretches are short, so chaos does not pass for an error. */
#pragma once

#include "kernels/particles/external.h"
#include "particles/integrator.h"

enum { DC_MOST_DOUBLED = 256 };

typedef struct {
    /* Of two systems with the same bodies, of which up to DC_MOST_DOUBLED have no mass. */
    dc_integrator *coarse, *fine;
    const dc_external *external;
    double dt; /* of the coarse leapfrog; 0 for block steps */
    double span;
    double deadline; /* by dc_now, or 0. It also ends early for a signal or the team's deadline. */
    int order;       /* of the integrator */
} dc_step_doubling;

/* An error counts against the larger of |E| and a tenth of K + |φ|, as that of a whole run does. */
typedef struct {
    int64_t samples;
    double median, largest;
    uint64_t worst_id;
    double span; /* that was covered */
} dc_doubling_errors;

/* Collective. Neither integrator has been started. */
dc_status dc_double_steps(const dc_step_doubling *doubling, dc_doubling_errors *errors);
