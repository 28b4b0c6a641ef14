/* Particles as rows of delimited text. */
#pragma once

#include "io/particles/source.h"

/* The first line of the .txt files that we write; the version and key=value pairs follow. */
#define DC_TEXT_SIGNATURE "# distcompute particles "
enum { DC_TEXT_VERSION = 1 };

dc_status dc_text_particles_open(dc_team *team, dc_particle_source *source);

/* This rank's rows, after the header on rank 0; or NULL, with `error` set. CSV gets no signature,
 * since spreadsheets and pandas know no comments. Not collective. */
char *dc_text_particles_format(const dc_particles *particles, bool csv, bool first_rank,
                               dc_arena *arena, int64_t *length, dc_error *error);

/* What that takes at most. */
enum { DC_TEXT_ROW_BYTES = 14 * 25 };
