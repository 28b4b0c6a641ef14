/* The periodic box and the cosmology of `nbody` and `forces`, from the input and the options. */
#pragma once

#include "cosmology/commands/lcdm.h"
#include "cosmology/expansion.h"
#include "io/state.h"

/* Starts zeroed. */
typedef struct {
    bool on;
    bool expands;     /* the bodies are comoving, and will move */
    bool own_plummer; /* the input has lengths for Plummer's kernel */
    dc_expansion expansion;
} dc_periodic;

/* Refuses what suits no input. */
dc_status dc_periodic_check_line(dc_job *job);

/* Opens the input, which may be lcdm:N, and finds out whether it is periodic. If not, it refuses
 * comoving values. `moves` says that this is a run. */
dc_status dc_periodic_open(dc_job *job, dc_periodic *periodic, dc_bodies *bodies, bool moves);

/* For the bodies as they were read. Comoving ones get GADGET's conventions, and all are wrapped. */
dc_status dc_periodic_settle(dc_job *job, dc_periodic *periodic, dc_particles *particles);

/* Refuses a scale factor that the run cannot reach. */
dc_status dc_periodic_check_end(dc_job *job, const dc_periodic *periodic, double end);

/* What a resume must keep. */
void dc_periodic_fix(const dc_job *job, const dc_periodic *periodic,
                     const dc_particle_header *header, dc_state *state);

/* For a redshift that is given as --until. Not collective. */
dc_status dc_periodic_check_until(dc_job *job, const dc_periodic *periodic, double until);
