/* What the commands on particles share: reading the input, and the options that describe it. */
#pragma once

#include "io/particles/source.h"
#include "options/groups.h"

extern const dc_option dc_opt_units, dc_opt_G, dc_opt_softening, dc_opt_softening_kernel,
    dc_opt_isolated;
#define DC_PHYSICS_OPTIONS &dc_opt_units, &dc_opt_G, &dc_opt_softening, &dc_opt_softening_kernel

/* Starts zeroed. */
typedef struct {
    dc_particle_source source;
    dc_particles particles;
    bool only_counted;        /* as in dc_particle_request; set it before the opening */
    bool other_gravity;       /* the options replace the input's own G or softening */
    int64_t extra_bytes;      /* on a rank beside the bodies, as for a picture */
    int64_t extra_body_bytes; /* for each body, as for writing text */
} dc_bodies;

/* Refuses a --softening that suits no input. */
dc_status dc_bodies_check_line(dc_job *job);

/* Opens the job's input. The source's header then has G, unless nothing says what it is. */
dc_status dc_bodies_open(dc_job *job, dc_bodies *bodies);

dc_particle_request dc_job_particle_request(const dc_job *job, const char *name);

/* Refuses comoving values without --isolated, and an unknown G. A Tipsy file shows the first only
 * once its bodies are read, so call it then too. */
dc_status dc_bodies_check_physical(dc_job *job, const dc_particle_header *header);

/* The second of those alone. */
dc_status dc_bodies_check_G(dc_job *job, const dc_particle_header *header);

/* Call these between opening and reading. The first is for a job that writes no bodies. The second
 * leaves out what follows from the forces, for a job that would make it stale. */
void dc_bodies_skip_extras(dc_bodies *bodies);
void dc_bodies_skip_forces(dc_bodies *bodies, bool computed_anew);

/* For dc_job_check_memory, where the bodies are only read and written. */
dc_memory_need dc_bodies_need(const void *bodies, int ranks);

/* Applies --softening and its kernel. */
dc_status dc_bodies_soften(dc_job *job, dc_particles *particles);

/* Reads them, and does that. */
dc_status dc_bodies_read(dc_job *job, dc_bodies *bodies);

/* Gives the bodies the values that the first release read, for a run that it began. Returns false
 * if they have those already. Not collective. */
bool dc_bodies_read_as_before(dc_job *job, dc_bodies *bodies);

void dc_bodies_free(dc_bodies *bodies);

/* A bit for each type that an option lists. Without a value it leaves them as they are. */
dc_status dc_job_types(dc_job *job, const dc_option *option, unsigned *types);
