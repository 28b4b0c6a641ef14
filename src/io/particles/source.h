/* Bodies from a file of any format, or from a generator. Each rank reads only its part. */
#pragma once

#include "io/particles/particles.h"
#include "io/text/layout.h"
#include "mpi/team.h"

typedef struct {
    const char *name;    /* a path, or a generator such as plummer:1000 */
    uint64_t seed;       /* for generators */
    const char *columns; /* for a table; may be NULL */
    dc_text_options text;
    const struct dc_held_bodies *held; /* or NULL; with them the name is only for messages */
    bool only_counted; /* the bodies will not move, so a table may lack masses, which are then 1 */
} dc_particle_request;

/* Starts zeroed. */
typedef struct dc_particle_source {
    dc_particle_request request;
    dc_particle_header header;

    /* The rest is the reader's. `read` fills in allocated particles, and need not agree. */
    void (*read)(dc_team *team, struct dc_particle_source *source, dc_particles *particles);
    void (*close)(struct dc_particle_source *source);
    void *state;
    int64_t *lines; /* where each own body stood, if the input has lines */
    dc_arena arena;
} dc_particle_source;

/* Whether the input's format shows that it holds particles. Plain text does not. */
bool dc_holds_particles(dc_team *team, const char *name);

/* Fills in the header, so that the caller can check the size before any memory is allocated. */
dc_status dc_particles_open(dc_team *team, dc_particle_source *source, dc_particle_request request);

/* Reads an even share on each rank, and refuses values that are not finite or wrongly negative.
 * Of the extra fields it reads those that the caller has left in the source's header. */
dc_status dc_particles_read(dc_team *team, dc_particle_source *source, dc_particles *particles);

void dc_particles_close(dc_particle_source *source);
