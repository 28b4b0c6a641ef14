/* Writes particles in the format that a path's extension names, in three steps, so that the long
 * middle one can overlap with the computation. */
#pragma once

#include "io/particles/snapshot.h"

/* Starts zeroed. */
typedef struct {
    dc_shared_file file;
    dc_snapshot_plan plan; /* its `lost` is set on rank 0 */
    const char *text;
    dc_range text_bytes;
    dc_arena arena;
} dc_particle_writer;

/* Refuses an extension that names no format. Not collective. */
dc_status dc_particles_check_extension(const char *path, dc_error *error);

/* Memory that writing to `path` takes for each body. Not collective. */
int64_t dc_particles_write_bytes(const char *path, const dc_particle_header *header);

/* Refuses a format that cannot store these external potentials. Not collective. */
dc_status dc_particles_check_potentials(const char *path, const char *potentials, dc_error *error);

/* Whether values of this kind keep their meaning in the format. Not collective. */
bool dc_format_holds_comoving(const char *path, dc_comoving comoving);

/* Refuses values that would lose their meaning, as writing them would. Not collective. */
dc_status dc_particles_check_comoving(const char *path, dc_comoving comoving, dc_error *error);

/* A body's id, mass, position and velocity. */
enum { DC_BODY_REALS = 8 };

/* About the size of a file with so many reals for each body, and their extra fields. Its extension
 * must be known. */
int64_t dc_particles_file_bytes(dc_team *team, const char *path, const dc_particles *particles,
                                int reals, bool single);

/* `single` asks for 4-byte reals. The particles must stay as they are until the file is finished.
 */
dc_status dc_particles_begin(dc_team *team, dc_particle_writer *writer, const char *path,
                             const dc_particles *particles, bool single);

/* Writes this rank's bodies. It may run on any one thread, and is not collective. */
void dc_particles_fill(const dc_particle_writer *writer, dc_error *error);

/* As dc_shared_finish. */
dc_status dc_particles_finish(dc_team *team, dc_particle_writer *writer);

/* Takes all three steps, and then names in a note what the output leaves out. */
dc_status dc_particles_write(dc_team *team, const char *path, const dc_particles *particles,
                             bool single);
