/* The softening of `nbody` and `forces` in a periodic box. */
#pragma once

#include "particles/commands/periodic.h"

/* Chooses the kernel, gives a comoving run the lengths that it lacks, and applies their physical
 * limits. The bodies must have GADGET's conventions. */
dc_status dc_periodic_soften(dc_job *job, const dc_periodic *periodic, dc_particles *particles);

/* Says if the softening shrinks before that scale factor. Not collective. */
void dc_periodic_note_shrinking(dc_job *job, const dc_particle_header *header, double end);

/* A resume must keep the limits. Not collective. */
void dc_periodic_fix_softening(const dc_particle_header *header, dc_state *state);
